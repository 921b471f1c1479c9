# frozen_string_literal: true

module HeapScope
  module TraceStore
    # The coarse parts of one process's RSS. Reading them walks no heap, runs no GC, makes no fork and trims nothing.
    class Gauges
      # glibc counts its free bytes block by block, which is slow in a badly fragmented process. So a reading that took
      # over this many seconds of CPU time is used again, until it has cost only MAX_SHARE of the time since.
      SLOW_SECONDS = 0.005
      MAX_SHARE = 0.01
      SPACE_MODULUS = (2**64) - 59

      class << self
        # This process's, or nil where the system does not tell RSS.
        def current
          return @latest if @latest&.pid == Process.pid && Clock.now < @reuse_until

          started = cpu_seconds
          parts = Native::Memory.overview(GC::INTERNAL_CONSTANTS[:HEAP_PAGE_SIZE])
          cost = cpu_seconds - started
          @reuse_until = Clock.now + (cost > SLOW_SECONDS ? cost / MAX_SHARE : 0)
          @latest = parts && new(host:, space:, pid: Process.pid, parts: parts.compact.sort.to_h)
        end

        # An id that processes share if a pid means the same to them. Containers repeat pids, and may share a host name.
        def space
          names = [host, File.read("/proc/sys/kernel/random/boot_id"), File.readlink("/proc/self/ns/pid")]
          format("%016x", names.join.unpack1("H*").hex % SPACE_MODULUS)
        rescue SystemCallError
          @space ||= Random.urandom(8).unpack1("H*") # Only this process's forks are then known to share it.
        end

        private

        def host = Native.host_name
        def cpu_seconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      end

      attr_reader :host, :space, :pid, :parts

      def initialize(host:, space:, pid:, parts:)
        @host = host
        @space = space
        @pid = pid
        @parts = parts
      end

      # No two living processes have the same.
      def process = "#{space}-#{pid}"
      def rss_bytes = parts.values.sum
      def to_h = { host:, space:, pid:, parts: }
    end
  end
end
