# frozen_string_literal: true

module HeapScope
  module AgentLink
    # A process has no agent, and the command was not told to attach.
    class NoAgent < CapabilityError
      WORDS = "has no agent, the thread of heapscope's that answers these commands"

      attr_reader :pid

      # `outside` is what /proc tells, or nil. `advice` is nil if attaching would work.
      def initialize(pid, outside, advice)
        @pid = pid
        @advice = advice
        super(["process #{pid} #{WORDS}.", *outside&.then { "Its #{_1.sentence}" }].join(" "))
      end

      # `words` are the arguments of the command that was run.
      def next_step(words)
        return @advice if @advice

        require "shellwords"
        words = words.dup.insert(words.index("--") || -1, "--attach")
        "To look inside it with no restart, run: heapscope #{Shellwords.join(words.map { Format.utf8(_1.to_s).scrub })}"
      end
    end
  end
end
