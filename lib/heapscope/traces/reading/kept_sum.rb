# frozen_string_literal: true

require_relative "../store/file_sum"

module HeapScope
  class Traces
    # A FileSum for a range that runs up to now, which reads only the files that are new since its last call. Such a
    # file never changes. The range's first hour is not kept, because files keep dropping out of that.
    class KeptSum
      def initialize
        @lock = Mutex.new
        @totals = Native::Totals.new
        @reads = {}
      end

      def add(files, since, till, totals)
        inner, edge = files.partition { _1.hour > since }
        TraceStore::FileSum.add(edge, since, till, totals) + @lock.synchronize do
          reads = catch_up(inner, since, till)
          totals.merge!(@totals)
          reads
        end
      end

      private

      # `@reads` is nil while it and the totals disagree, in case the thread is stopped there.
      def catch_up(files, since, till)
        known = holds?(files, since) ? @reads : {}
        @reads = nil
        @totals.clear if known.empty?
        fresh = TraceStore::FileSum.add(files.reject { known.key?(_1.path) }, since, till, @totals)
        @reads = known.merge(fresh.select { |_, read| read[:ended_at] }.to_h.transform_keys(&:path))
        files.filter_map { |file| [file, known[file.path]] if known.key?(file.path) } + fresh
      end

      # Nothing can be taken out of a sum.
      def holds?(files, since)
        @reads && files.count { @reads[_1.path]&.then { |read| read[:ended_at] >= since } } == @reads.size
      end
    end
    private_constant :KeptSum
  end
end
