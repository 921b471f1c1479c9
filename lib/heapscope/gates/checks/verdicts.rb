# frozen_string_literal: true

module HeapScope
  module Checks
    # The checks that rest on a report's findings.
    module Verdicts
      class << self
        # `options` are LeakHunt's.
        def leak(block, **options)
          report = LeakHunt.new(**options).run(block) { |result, metadata| result.build(metadata, inventories: false) }
          holds = { leaking: true, healthy: false }[report.verdict]
          Outcome.new(report, claim: "leak memory", holds:, observed: holds ? "it leaked" : "nothing kept growing")
        end

        def healthy(block, force_gc: true)
          without(Checks.measure(block, force_gc:), "remain healthy, with no medium or high finding") do |finding|
            finding.severity != :low
          end
        end

        def no_code(block, code:, force_gc:)
          without(Checks.measure(block, force_gc:), "raise no #{code} finding") { |finding| finding.code == code }
        end

        def budget(block, budget:, **options)
          report = Checks.against(budget, block, **options)
          violations = report.budget_result[:violations].map { |text| Format.plain(text).delete_suffix(".") }
          Outcome.new(report, claim: "stay within its budget", holds: report.capped ? nil : report.passed_budget?,
                              observed: "it did not: #{violations.join("; ")}")
        end

        private

        def without(report, claim, &)
          codes = report.findings.select(&).map(&:code).uniq
          unsure = codes.empty? && (report.capped || report.inconclusive)
          Outcome.new(report, claim:, holds: unsure ? nil : codes.empty?,
                              observed: "it raised #{codes.empty? ? "none" : codes.join(", ")}")
        end
      end
    end
  end
end
