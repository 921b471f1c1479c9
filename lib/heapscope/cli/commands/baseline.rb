# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Saves a baseline.
      class BaselineCommand < Command
        command "baseline", "Save what a report retained, for later runs to be compared with.",
                arguments: "create REPORT"
        takes Options.output("Where to save the baseline.", default: "baseline.json")

        def call(_action, path)
          Baseline.create(path, options[:output])
          show({ baseline: options[:output] }) { "Saved #{Format.plain(options[:output])}" }
        end
      end

      # Checks a report against a baseline.
      class CompareCommand < Command
        command "compare", "Exit 1 if a report retains more than a baseline allows.",
                arguments: "BASELINE REPORT"
        option "--threshold RATIO", "The rise that is allowed: 0.5 is half as much again. Default: 0.5 for what is " \
                                    "retained, and 0.15 for sizes.", type: :rise
        option "--size-threshold RATIO", "The same, for sizes alone.", type: :rise

        def call(baseline, report)
          outcome = Baseline.compare(baseline, report, **options.slice(:threshold, :size_threshold).compact)
          console.result(outcome) { [answer(outcome), *columns(rows(outcome)), *reasons(outcome), *notes(outcome)] }
          ExitStatus.of(Regression.verdict(outcome))
        end

        private

        def answer(outcome) = outcome[:inconclusive] ? "INCONCLUSIVE: the run could not tell" : outcome[:result]

        def notes(outcome) = outcome.dig(:sizes, :notes).to_a.map { Format.plain(_1) }

        def rows(outcome)
          [["", "BASELINE", "NOW"], *{ objects: :count, bytes: :bytes }.map do |measure, format|
            values = outcome.values_at(:"baseline_retained_#{measure}", :"current_retained_#{measure}")
            ["Retained #{measure}", *values.map { |value| value ? Format.public_send(format, value) : "-" }]
          end]
        end

        def reasons(outcome)
          JsonOutput.plain(outcome[:findings]).flat_map do |finding|
            facts = finding.values_at("facts", "derived").flatten.compact
            facts.map { |fact| "#{finding["code"]}: #{Format.plain(fact)}" }
          end
        end
      end
    end
  end
end
