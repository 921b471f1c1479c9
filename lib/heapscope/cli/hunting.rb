# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that run a Script again and again.
    module Hunting
      OPTIONS = [
        Option.new("--cycles N", "How many times to run the script. Default: auto, until the answer is clear.",
                   type: :cycles),
        Option.new("--within SECONDS", "The most time for --cycles auto. Default: #{LeakHunt::WITHIN}.", type: :amount),
        Option.new("--warmup N", "Unmeasured runs that come first. Default: 1 if the script has definitions, else 0.",
                   type: :whole)
      ].freeze

      private

      def hunt(script, **settings)
        script.check_work
        warmup = script.define_once ? 1 : 0
        given = options.slice(:mode, :force_gc, :cycles, :within, :warmup, :track_allocations).compact
        hunt = LeakHunt.new(warmup:, **given, **settings, progress: console.method(:progress))
        script.as_program { |code| hunt.run(code) }
      end
    end
    private_constant :Hunting
  end
end
