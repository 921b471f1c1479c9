# frozen_string_literal: true

# The module functions that measure this process.
module HeapScope
  class << self
    # The heap as it is now: objects and bytes for each class, the GC's counters and RSS.
    def snapshot(**options) = Collector.new.capture(**options)

    # Runs the block `cycles` times, and reports what kept growing: its holder, its rate and its allocating lines.
    def retention_test(cycles: 5, warmup: 0, force_gc: true, mode: :lightweight, metadata: {}, holders: true,
                       track_allocations: true, &block)
      Arguments.block!(block, "retention_test")
      LeakHunt.new(cycles:, warmup:, force_gc:, mode:, holders:, track_allocations:).run(block, metadata:)
    end
  end
end
