# frozen_string_literal: true

require_relative "client"

module HeapScope
  module AgentLink
    # A client that takes one capture after another. For lines it keeps a connection, which the agent's hook ends with.
    class Watcher < Client
      # Seconds to wait for a capture that another command or the recorder is taking, and between two tries.
      PATIENCE = 30
      RETRY = 0.25

      # Why the agent records no lines for it, as a clause, or nil.
      attr_reader :refusal

      def initialize(pid, every:, lines:, **asking)
        super(pid, **asking)
        @every = every
        @lines = lines
      end

      def lines? = @lines

      # Opens a window, which the next capture closes.
      def record = (answer_to(Protocol::RECORD) if connected?)

      def capture
        deadline = Clock.now + PATIENCE
        begin
          connected?
          super
        rescue Lines::Busy
          raise if Clock.now > deadline

          sleep RETRY
          retry
        end
      end

      def close
        @socket&.close
        @socket = nil
      end

      private

      # An agent speaks unasked only to end a watch, as it does if this process was stopped for long.
      def connected?
        close if @socket&.wait_readable(0)
        connect if @lines && !@socket
        @lines
      end

      def connect
        @socket = @target.connect
        _, outcome = Protocol.split(ask(Protocol.watch(@every)))
        failed("it exited or stopped its agent midway") unless outcome
        return unless outcome[:error]

        close
        @lines = false
        @refusal = outcome[:error]
      end

      def ask(request)
        return super unless @socket

        send_request(@socket, request)
        receive(@socket, "".b)
      end
    end
  end
end
