# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Names what grows across several heaps of one process.
      class LeaksCommand < Command
        include HeapReading
        include LiveProcess
        include Reporting

        EVERY = 30
        SAMPLES = 8

        command "leaks", "Name the holders that grow in a running process, or across saved heaps or dump_all files, " \
                         "oldest first.", arguments: "[FILE...]"
        option "--pid PID", "Watch this process and its descendants, in place of reading files. " \
                            "Without --attach, those that have the agent are watched.", type: :count
        option "--every SECONDS", "The time between captures. Default: #{EVERY}.", type: :positive
        option "--samples N", "How many captures to take. Default: #{SAMPLES}.", type: :count
        option "--[no-]lines", "Record the lines, endpoints and jobs that make new objects. Default: on."
        takes LiveProcess::OPTIONS, Options::IGNORE, Options::MARKDOWN
        takes Options.output("Save the report as JSON."), Options::HTML

        def call(*paths)
          report = options[:pid] ? watch(paths) : compare(paths)
          deliver_verdict(report) { options[:markdown] ? report.to_markdown : report.to_text }
        end

        private

        def compare(paths)
          stray = %i[every samples lines attach in_process].find { |key| !options[key].nil? }
          raise UsageError, "--#{stray.name.tr("_", "-")} needs --pid" if stray
          raise UsageError, "leaks needs at least two files, or --pid PID" if paths.size < 2

          HeapSeries.open do |series|
            paths.each { |path| series.read(path) { |bytes, size| show_reading(path, bytes, size) } }
            console.progress("analysing #{paths.size} heaps")
            series.report(patterns_go: Options::PATTERNS_GO)
          end
        end

        def watch(paths)
          raise UsageError, "give files or --pid, not both" if paths.any?
          raise UsageError, "--samples must be at least 2" if options[:samples] == 1

          pace = { every: options[:every] || EVERY, samples: options[:samples] || SAMPLES }
          Watch.new(options[:pid], console, **pace, lines: options[:lines] != false, **asking).report
        end
      end
    end
  end
end
