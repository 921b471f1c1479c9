# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Compares two snapshots.
      class DiffCommand < Command
        include Reporting

        command "diff", "Report what changed between two saved snapshots.", group: :read, arguments: "BEFORE AFTER"
        takes Options::MARKDOWN
        option "--markdown-out PATH", "Save the report as Markdown.", type: :path
        option "--scorecard-only", "Print the scorecard in place of the report."
        takes Options::REPORT

        def call(before, after)
          report = HeapScope.compare(before, after)
          deliver(report) do
            next report.scorecard(title: "diff").to_text if options[:scorecard_only]

            options[:markdown] ? report.to_markdown : report.to_text
          end
        end
      end
    end
  end
end
