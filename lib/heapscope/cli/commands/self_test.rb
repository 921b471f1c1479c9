# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Proves that the installed gem tells a leak from healthy code on this Ruby.
      class SelfTestCommand < Command
        CYCLES = 5
        ENTRIES = 200
        NOTE = "The scorecard is that of a leak that the test planted, so it should ask for attention."

        command "self-test", "Check that a planted leak is found, and that healthy code passes.", configured: false

        def call
          HeapScope.reset_config! # The caller's caps or ignored patterns would hide the leak.
          reports = { leak: planted_leak, healthy: hunt { batch } }
          checks = judge(**reports)
          passed = checks.values.all?
          console.result({ passed:, checks: checks.map { |name, ok| { name:, passed: ok } },
                           scorecard: reports[:leak].scorecard(title: "self-test"), note: NOTE }) do
            checks.map { |name, ok| "#{ok ? "PASS" : "FAIL"}  #{name}" } + (passed ? [] : reports.values.map(&:to_text))
          end
          passed ? EXIT_OK : failure(reports.values)
        end

        private

        def hunt(&) = HeapScope.retention_test(cycles: CYCLES, warmup: 1, &)
        def batch = Array.new(ENTRIES) { Object.new }
        def failure(reports) = reports.any? { _1.verdict == :inconclusive } ? EXIT_CAPABILITY : EXIT_REGRESSION

        def planted_leak
          Thread.current[:planted_leak] = []
          hunt { Thread.current[:planted_leak].concat(batch) }
        ensure
          Thread.current[:planted_leak] = nil
        end

        def judge(leak:, healthy:)
          holder = leak.holders.find { |candidate| candidate.path.include?("planted_leak") }
          {
            "a planted leak is found" => leak.verdict == :leaking,
            "its holder is named" => !holder.nil?,
            "its rate is #{ENTRIES} objects a cycle" => holder&.objects_per_cycle == ENTRIES,
            "code that keeps nothing is healthy" => healthy.verdict == :healthy
          }
        end
      end
    end
  end
end
