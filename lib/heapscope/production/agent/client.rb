# frozen_string_literal: true

require "tempfile"
require_relative "../lines"
require_relative "protocol"
require_relative "target"

module HeapScope
  module AgentLink
    # Asks another process's agent for its heap, or for the parts of its RSS.
    class Client
      Capture = Struct.new(:heap, :bytes, :pause_seconds)

      # Seconds. By then the agent would have said that its own time was up.
      SILENCE_LIMIT = Protocol::TIME_LIMIT + Protocol::STALL_LIMIT
      CHUNK_BYTES = 1 << 20

      def initialize(pid, in_process: false, attach: false)
        @pid = pid
        @target = Target.new(pid, attach:)
        @in_process = in_process
      end

      # The heap has been read back, so its bytes are whole.
      def capture
        bytes, pause_seconds = answer_to(@in_process ? Protocol::IN_PROCESS : Protocol::FORKED)
        Capture.new(read_back(bytes), bytes, pause_seconds)
      end

      # The core's figures for a Memory, and the seconds that the process paused.
      def memory
        json, pause_seconds = answer_to(@in_process ? Protocol::MEMORY_IN_PROCESS : Protocol::MEMORY_FORKED)
        figures = NativeJson.parse(json) || failed("its system does not tell RSS", CapabilityError)
        [figures, pause_seconds]
      rescue InvalidReportError
        failed("the answer came incomplete. Its child may have been killed")
      end

      private

      def answer_to(request)
        bytes, outcome = Protocol.split(ask(request))
        failed("it exited or stopped its agent midway") unless outcome
        failed(outcome[:error], error_class(outcome)) if outcome[:error]
        [bytes, outcome[:pause_seconds]]
      end

      def error_class(outcome)
        return Lines::Busy if outcome[:busy]

        outcome[:refused] ? CapabilityError : SnapshotError
      end

      def ask(request)
        socket = @target.connect
        send_request(socket, request)
        receive(socket, "".b)
      ensure
        socket&.close
      end

      def send_request(socket, request)
        socket.write_nonblock(request)
      rescue Errno::EPIPE, Errno::ECONNRESET
        nil # The agent has already refused, and its answer says why.
      end

      def receive(socket, answer)
        until Protocol.whole?(answer)
          failed("it sent nothing for #{SILENCE_LIMIT} s") unless socket.wait_readable(SILENCE_LIMIT)
          answer << socket.readpartial(CHUNK_BYTES)
        end
        answer
      rescue EOFError, Errno::ECONNRESET
        answer
      end

      def read_back(bytes)
        Tempfile.create("heapscope-capture", binmode: true) do |file|
          file.write(bytes)
          file.flush
          Heap.load(file.path)
        end
      rescue InvalidReportError
        failed("the heap came incomplete, or from another version of heapscope. Its child may have been killed")
      end

      def failed(reason, type = SnapshotError) = raise(type, "cannot capture process #{@pid}: #{reason}")
    end
  end
end
