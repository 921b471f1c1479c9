# frozen_string_literal: true

require_relative "../lines"
require_relative "socket_folder"

module HeapScope
  module AgentLink
    # The agent's side of one connection.
    class Exchange
      # A client may leave at any time, and the program may have chosen to end on SIGPIPE.
      NO_SIGPIPE = defined?(Socket::MSG_NOSIGNAL) ? Socket::MSG_NOSIGNAL : 0

      # `watching` is the process's lock for watches, since each would slow it again.
      def initialize(socket, watching)
        @socket = socket
        @watching = watching
        @lines = nil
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

      # Takes a watch's hooks out.
      def stop_recording = @lines&.stop

      private

      def failure(error)
        { error: Format.plain(error.message), refused: error.is_a?(CapabilityError), busy: error.is_a?(Lines::Busy) }
      end

      def answer
        raise CapabilityError, "only the process's own user, or root, may ask" unless trusted?

        carry_out(read_request)
      rescue Error, SystemCallError => e
        failure(e)
      end

      def carry_out(request)
        case request
        when Protocol::FORKED then { pause_seconds: Lines.send_to(@socket) }
        when Protocol::IN_PROCESS then { pause_seconds: Lines.send_to(@socket, in_process: true) }
        when Protocol::MEMORY_FORKED then { pause_seconds: Lines.send_to(@socket, only_memory: true) }
        when Protocol::MEMORY_IN_PROCESS
          { pause_seconds: Lines.send_to(@socket, only_memory: true, in_process: true) }
        when Protocol::WATCH then watch(Regexp.last_match(1).to_i)
        else unknown
        end
      end

      def trusted? = [Process.euid, 0].include?(@socket.getpeereid.first)
      def unknown = raise(CapabilityError, "the agent, of heapscope #{VERSION}, does not know this request")

      def read_request
        deadline = Clock.now + Protocol::STALL_LIMIT
        request = "".b
        until request.include?("\n") || request.size >= Protocol::MAX_REQUEST_BYTES
          part = @socket.read_nonblock(Protocol::MAX_REQUEST_BYTES - request.size, exception: false)
          next request << part if part.is_a?(String)
          raise SnapshotError, "no request came" unless part && asked_before?(deadline)
        end
        request
      end

      # It ends with an error, which is "no request came" once the client has closed its end. A client that is stopped,
      # or whose socket another process has inherited, never closes it, so every wait has a limit.
      def watch(every)
        lines = @lines = Lines.new(eager: true, libraries: false)
        raise CapabilityError, "another command is recording its lines" unless @watching.try_lock

        reply = {}
        reply = serve(lines) while say(reply, patience: Protocol::STALL_LIMIT) && asked?(lines, every)
        raise SnapshotError, "the watch ended, because its client was silent for too long"
      ensure
        stop_recording
        @watching.unlock if @watching.owned?
      end

      def asked?(lines, every)
        close_window { lines.pause } if @window_ends && !asked_before?(@window_ends)
        asked_before?(Clock.now + (2 * every) + Protocol::TIME_LIMIT)
      end

      def asked_before?(deadline) = OwnThread.rest(deadline - Clock.now) { |slice| @socket.wait_readable(slice) }

      def open_window(lines)
        @window_ends ||= Clock.now + Protocol::WINDOW_LIMIT
        lines.record
        {}
      end

      def close_window = yield.tap { @window_ends = nil }

      def serve(lines)
        case read_request
        when Protocol::RECORD then open_window(lines)
        when Protocol::FORKED then { pause_seconds: close_window { lines.capture(@socket) } }
        when Protocol::IN_PROCESS then { pause_seconds: close_window { lines.capture(@socket, in_process: true) } }
        else unknown
        end
      rescue Lines::Busy => e
        failure(e)
      end

      # The line is short, so it goes whole or not at all. False if it did not go.
      def say(outcome, patience:)
        line = Protocol.closing(outcome)
        write = -> { @socket.sendmsg_nonblock(line, NO_SIGPIPE, exception: false) != :wait_writable }
        write.call || (@socket.wait_writable(patience) && write.call)
      end

      def finish(outcome, patience:)
        say(outcome, patience:)
        @socket.shutdown # A process that the app has forked may have the socket too.
      rescue Errno::EPIPE, Errno::ECONNRESET, Errno::ENOTCONN
        nil # The client has left, and nobody else needs to know.
      end
    end
  end
end
