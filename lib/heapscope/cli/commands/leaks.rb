# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Names what grows across several heaps of one process.
      class LeaksCommand < Command
        include HeapReading
        include Reporting

        command "leaks", "Name the holders that grow across saved heaps or dump_all files, oldest first.",
                group: :read, arguments: "FILE FILE..."
        takes Options::MARKDOWN, Options.output("Save the report as JSON."), Options::HTML

        def call(*paths)
          conclude(paths.each_with_object(HeapSeries.new) { |path, series| series.add(load_heap(path), path) }.report)
        end

        private

        def conclude(report)
          status = deliver_verdict(report) { options[:markdown] ? report.to_markdown : report.to_text }
          report.verdict == :leaking ? EXIT_REGRESSION : status
        end
      end
    end
  end
end
