# frozen_string_literal: true

require "io/wait"
require "tempfile"
require_relative "protocol"
require_relative "target"

module HeapScope
  module AgentLink
    # Asks another process's agent for its heap.
    class Client
      Capture = Struct.new(:heap, :bytes, :pause_seconds)

      # Seconds. By then the agent would have said that its own time was up.
      SILENCE_LIMIT = Protocol::TIME_LIMIT + Protocol::STALL_LIMIT
      CHUNK_BYTES = 1 << 20

      def initialize(pid, in_process: false)
        @pid = pid
        @request = in_process ? Protocol::IN_PROCESS : Protocol::FORKED
      end

      # The heap has been read back, so its bytes are whole.
      def capture
        bytes, outcome = Protocol.split(ask)
        failed("it exited or stopped its agent midway") unless outcome
        failed(outcome[:error], outcome[:refused] ? CapabilityError : SnapshotError) if outcome[:error]
        Capture.new(read_back(bytes), bytes, outcome[:pause_seconds])
      end

      private

      def ask
        socket = Target.new(@pid).connect
        send_request(socket)
        receive(socket, "".b)
      ensure
        socket&.close
      end

      def send_request(socket)
        socket.write_nonblock(@request)
      rescue Errno::EPIPE, Errno::ECONNRESET
        nil # The agent has already refused, and its answer says why.
      end

      def receive(socket, answer)
        loop do
          failed("it sent nothing for #{SILENCE_LIMIT} s") unless socket.wait_readable(SILENCE_LIMIT)
          answer << socket.readpartial(CHUNK_BYTES)
        end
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
