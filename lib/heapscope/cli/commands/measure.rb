# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Runs code once.
      class MeasureCommand < Command
        include Reporting

        command "measure", "Run code once, and report what it allocated and kept.", group: :measure
        takes Options::CODE, Options::MODE, Options::FORCE_GC
        option "--recovery-wait SECONDS", "Wait this long, and sample once more.", type: :amount
        option "--track-allocations", "Record where objects are allocated."
        takes Options::REPORT

        def call = deliver_verdict(measure)

        private

        def measure(**extra)
          given = options.slice(:mode, :force_gc, :recovery_wait, :track_allocations).compact
          Script.required(options).as_program { |code| HeapScope.measure(**given, **extra, &code) }
        end
      end

      # Runs code once, and sums it up.
      class ProbeCommand < MeasureCommand
        command "probe", "Run code once, and print a scorecard.", group: :measure
        takes Options::TITLE, MeasureCommand.options

        def call
          title = options[:title] || "probe"
          report = measure(metadata: { title: })
          deliver_verdict(report) { report.scorecard(title:).to_text }
        end
      end
    end
  end
end
