# frozen_string_literal: true

require_relative "../hunting"

module HeapScope
  class CLI
    module Commands
      # Runs code once.
      class MeasureCommand < Command
        include Reporting

        command "measure", "Run code once, and report what it allocated and kept."
        takes Options::CODE, Options::MODE
        option "--[no-]force-gc", "Run a full GC before each sample. Default: on, except in production_safe mode."
        option "--recovery-wait SECONDS", "Wait this long, and sample once more.", type: :amount
        option "--track-allocations", "Record where objects are allocated."
        takes Options::REPORT

        # What one run keeps need be no leak.
        def call = deliver_verdict(measure, fail_on: :none)

        private

        def measure(**extra)
          given = options.slice(:mode, :force_gc, :recovery_wait, :track_allocations).compact
          console.progress("measuring")
          CodeOptions.required(options).as_program { |code| HeapScope.measure(**given, **extra, &code) }
        end
      end

      # Runs code once, and sums it up.
      class ProbeCommand < MeasureCommand
        command "probe", "Run code once, and print a scorecard."
        takes Options::TITLE, MeasureCommand.options

        def call
          title = options[:title] || "probe"
          report = measure(metadata: { title: })
          deliver_verdict(report, fail_on: :none) { report.scorecard(title:).to_text }
        end
      end

      # Runs code for several cycles.
      class RetentionCommand < Command
        include Hunting
        include Reporting

        command "retention", "Run code again and again, name what keeps growing, and exit 1 on a leak."
        takes Options::CODE, Options::MODE, Options::FORCE_GC, Hunting::OPTIONS
        option "--[no-]track-allocations", "Record where objects are allocated.", default: true
        takes Options::REPORT

        def call = deliver_verdict(hunt(CodeOptions.required(options)))
      end
    end
  end
end
