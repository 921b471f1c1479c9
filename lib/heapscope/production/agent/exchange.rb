# frozen_string_literal: true

require "io/wait"
require_relative "protocol"

module HeapScope
  module AgentLink
    # The agent's side of one connection.
    class Exchange
      def initialize(socket, capturing)
        @socket = socket
        @capturing = capturing
      end

      def run
        finish(answer, patience: Protocol::STALL_LIMIT)
      ensure
        @socket.close
      end

      def turn_away
        finish({ error: "the agent has too many clients; try again shortly", refused: true }, patience: 0)
      ensure
        @socket.close
      end

      private

      def answer
        raise CapabilityError, "only the process's own user, or root, may ask" unless trusted?

        { pause_seconds: capture(read_request) }
      rescue Error, SystemCallError => e
        { error: Format.plain(e.message), refused: e.is_a?(CapabilityError) }
      end

      def trusted? = [Process.euid, 0].include?(@socket.getpeereid.first)

      def read_request
        deadline = Clock.now + Protocol::STALL_LIMIT
        request = "".b
        until request.include?("\n") || request.size >= Protocol::MAX_REQUEST_BYTES
          part = @socket.read_nonblock(Protocol::MAX_REQUEST_BYTES - request.size, exception: false)
          next request << part if part.is_a?(String)
          raise SnapshotError, "no request came" unless part && @socket.wait_readable([deadline - Clock.now, 0].max)
        end
        request
      end

      def capture(request)
        only_memory = [Protocol::MEMORY_FORKED, Protocol::MEMORY_IN_PROCESS].include?(request)
        arguments = [@socket.fileno, only_memory, Protocol::TIME_LIMIT, Protocol::STALL_LIMIT]
        case request
        when Protocol::FORKED, Protocol::MEMORY_FORKED then alone { Native::Agent.send_forked(*arguments) }
        when Protocol::IN_PROCESS, Protocol::MEMORY_IN_PROCESS
          GraphWalk.permit!("--in-process") unless only_memory
          alone { Native::Agent.send_in_process(*arguments) }
        else raise CapabilityError, "the agent, of heapscope #{VERSION}, does not know this request"
        end
      end

      def alone
        raise CapabilityError, "another capture is under way; try again shortly" unless @capturing.try_lock

        yield
      ensure
        @capturing.unlock if @capturing.owned?
      end

      # The line is short, so it goes whole or not at all.
      def finish(outcome, patience:)
        line = Protocol.closing(outcome)
        waiting = @socket.write_nonblock(line, exception: false) == :wait_writable
        @socket.write_nonblock(line, exception: false) if waiting && @socket.wait_writable(patience)
        @socket.shutdown # A process that the app has forked may have the socket too.
      rescue Errno::EPIPE, Errno::ECONNRESET, Errno::ENOTCONN
        nil # The client has left, and nobody else needs to know.
      end
    end
  end
end
