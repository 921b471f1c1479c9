# frozen_string_literal: true

require_relative "help"

module HeapScope
  class CLI
    module Commands
      # Lists a report's findings.
      class FindingsCommand < Command
        include Reporting

        command "findings", "List a saved report's findings, the most important first.", arguments: "FILE"
        option "--severity LEVEL", "Only those at or above this severity.", type: Options::LEVELS
        option "--code CODE", "Only those with this code, such as HS004 or 4."
        takes Options::GATE

        def call(path)
          findings = at_least(options[:severity] || :low, Report.load(path).ranked_findings)
          if options[:code]
            code = ExplainCommand.known_code(options[:code])
            findings.select! { |finding| finding.code == code }
          end
          console.result(findings) { findings.empty? ? "No findings." : Report.new(findings:).findings_table }
          gate(findings)
        end
      end

      # Sums a report up.
      class ScorecardCommand < Command
        include Reporting

        command "scorecard", "Sum up a saved report in a few lines.", arguments: "FILE"
        takes Options::TITLE, Options::GATE

        def call(path)
          report = Report.load(path)
          card = HeapScope.scorecard(report, **options.slice(:title).compact)
          console.result(card.to_h) { card.to_text }
          gate(report.findings)
        end
      end

      # Shows a report's classes.
      class TableCommand < Command
        command "table", "Show the classes that grew in a saved report.", arguments: "FILE"
        takes Options::MARKDOWN
        option "--top N", "How many classes to show.", type: :count, default: 15

        def call(path)
          diff = Report.load(path).diff
          raise InvalidReportError, "#{Format.plain(path)}: the report has no snapshots to compare" unless diff

          show(diff.growing_classes(options[:top])) do
            Tables.class_growth(diff, limit: options[:top], format: options[:markdown] ? :markdown : :ascii)
          end
        end
      end

      # Says what to do about a report.
      class SuggestCommand < Command
        command "suggest", "Suggest next steps, and patterns to ignore, for a saved report.",
                arguments: "FILE", aliases: %w[ignore-suggest]
        option "--ignores-only", "Print only the patterns, one on each line."

        def call(path)
          report = Report.load(path)
          ignore_patterns = Suggest.ignore_patterns(report)
          return show({ ignore_patterns: }) { ignore_patterns.map { Format.plain(_1) } } if options[:ignores_only]

          show({ next_steps: Suggest.next_steps(report), ignore_patterns: }) { Suggest.report_text(report) }
        end
      end
    end
  end
end
