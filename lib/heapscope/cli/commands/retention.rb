# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Runs code for several cycles.
      class RetentionCommand < Command
        include Reporting

        command "retention", "Run code for several cycles, and name what keeps growing.", group: :measure
        takes Options::CODE, Options::MODE, Options::FORCE_GC
        option "--cycles N", "How many runs to measure.", type: :count, default: 5
        option "--warmup N", "How many runs come first, unmeasured. Default: 1 if the code has definitions, else 0.",
               type: :whole
        option "--[no-]track-allocations", "Record where objects are allocated.", default: true
        takes Options::REPORT

        def call
          script = Script.required(options)
          warmup = script.define_once ? 1 : 0
          given = options.slice(:mode, :force_gc, :cycles, :warmup, :track_allocations).compact
          deliver_verdict(script.as_program { |code| HeapScope.retention_test(warmup:, **given, &code) })
        end
      end
    end
  end
end
