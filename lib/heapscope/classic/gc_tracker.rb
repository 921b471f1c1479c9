# frozen_string_literal: true

module HeapScope
  # Records the GC's counters and RSS at moments that the caller names.
  class GCTracker
    DELTAS = { major_gc_delta: :major_gc_count, minor_gc_delta: :minor_gc_count, live_slots_delta: :heap_live_slots,
               rss_delta: :rss_bytes }.freeze
    private_constant :DELTAS

    def initialize(runtime: Runtime.current)
      @runtime = runtime
      @points = []
    end

    def mark(label)
      counters = @runtime.gc_stat.slice(:count, :major_gc_count, :minor_gc_count, :heap_live_slots)
      { label:, at: Time.now.utc, **counters, rss_bytes: @runtime.rss_bytes }.tap { |point| @points << point }
    end

    # Each delta runs from the first mark to the last, and is nil if there is none.
    def correlation
      deltas = DELTAS.transform_values do |key|
        first, last = @points.values_at(0, -1).map { |point| point&.fetch(key, nil) }
        last - first if first && last
      end
      { points: @points.dup, **deltas }
    end
  end
end
