# frozen_string_literal: true

module Stress
  # What heapscope must leave as it found it.
  module Leftovers
    # Linux's __WALL.
    CLONES_TOO = 0x4000_0000

    class << self
      def read
        { gc: [GC.stress, GC.auto_compact], hooks: TracePoint.stat.values.sum(&:first),
          own_threads: Thread.list.filter_map(&:name).grep(/heapscope/), descriptors:, children: children?,
          malloc: (Leaky.malloc_address unless HeapScope.config.trace_bytes) }
      end

      private

      # Those that native code opens. An interrupted File or Socket is the GC's to close.
      def descriptors
        Dir.glob("/proc/self/fd/*").count do |link|
          File.readlink(link).match?(/\Apipe:|pidfd/)
        rescue Errno::ENOENT
          false # It was the listing's own.
        end
      end

      def children?
        Process.wait(-1, Process::WNOHANG | (LINUX ? CLONES_TOO : 0))
        true
      rescue Errno::ECHILD
        false
      end
    end
  end
end
