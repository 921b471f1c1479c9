# frozen_string_literal: true

module HeapScope
  # Both ends of the socket between an agent and a command.
  module AgentLink
    # A client sends one fixed line. The agent sends a saved heap or the parts of RSS, or as much as it has, then a
    # closing line of JSON, and ends the connection. The outcome comes last because a child can die at any point.
    #
    # A watch is the exception. Its connection stays open, and takes RECORD and requests for heaps until the client
    # leaves. Each gets an answer with its closing line, and the heaps have lines.
    module Protocol
      FORKED = "heapscope/1 capture\n"
      IN_PROCESS = "heapscope/1 capture-in-process\n"
      MEMORY_FORKED = "heapscope/1 memory\n"
      MEMORY_IN_PROCESS = "heapscope/1 memory-in-process\n"
      # The number is the seconds between captures.
      WATCH = %r{\Aheapscope/1 watch (\d{1,7})\n\z}n
      RECORD = "heapscope/1 record\n"
      MAX_REQUEST_BYTES = 64
      CLOSING = "\nheapscope/1 "

      # Seconds for a whole capture, and for a client that neither sends nor reads.
      TIME_LIMIT = 120
      STALL_LIMIT = 10
      # Seconds after which the agent drops a window whose capture has not been asked for.
      WINDOW_LIMIT = 30

      def self.watch(every) = "heapscope/1 watch #{[every.ceil, 9_999_999].min}\n"

      # `NativeJson` would load Ruby's library into the app.
      def self.closing(outcome) = "#{CLOSING}#{Native::Json.generate(outcome, false)}\n"

      # Whether a closing line has come. Only the end is searched, because the rest may be megabytes.
      def self.whole?(answer) = answer.end_with?("}\n") && (answer.byteslice(-4096, 4096) || answer).include?(CLOSING)

      # The heap's bytes and the outcome, or nil if the answer was cut off.
      def self.split(answer)
        at = answer.rindex(CLOSING)
        return unless at && answer.end_with?("}\n")

        [answer.byteslice(0, at), NativeJson.parse(answer.byteslice((at + CLOSING.size)..))]
      rescue InvalidReportError
        nil
      end
    end
  end
  private_constant :AgentLink
end
