# frozen_string_literal: true

module HeapScope
  # Compares a snapshot's RSS with the bytes of its objects.
  module Fragmentation
    # A process needs about twice its objects' bytes anyway, for code, stacks and free slots.
    ELEVATED_RATIO = 2.5
    FRAGMENTED_RATIO = 4
    # In a smaller heap, the interpreter itself is most of RSS.
    FRAGMENTED_PAGES = 100
    # The smallest slot.
    SLOT_BYTES = 40
    NOTE = "Fragmentation is not confirmed: RSS also holds code, thread stacks and what C libraries allocate."
    NO_DATA = "Fragmentation is not confirmed or ruled out: the snapshot lacks RSS or its objects' bytes."
    private_constant :ELEVATED_RATIO, :FRAGMENTED_RATIO, :FRAGMENTED_PAGES, :SLOT_BYTES, :NOTE, :NO_DATA

    class << self
      def assess(snapshot)
        rss = Arguments.instance!(:snapshot, snapshot, Snapshot).rss_bytes
        bytes = heap_bytes(snapshot)
        pages = snapshot.gc_stat[:heap_allocated_pages]
        ratio = rss.fdiv(bytes) if rss&.positive? && bytes
        { status: status(ratio, pages), rss_bytes: rss, heap_bytes_estimate: bytes, rss_to_heap_ratio: ratio&.round(2),
          free_slot_ratio: free_slot_ratio(snapshot), heap_allocated_pages: pages, note: ratio ? NOTE : NO_DATA }
      end

      private

      # A snapshot that measured no bytes still says how many slots were in use.
      def heap_bytes(snapshot)
        measured = snapshot.census&.fetch(:bytes) || snapshot.class_stats.sum { |_, row| row[:shallow_bytes] }
        slots = snapshot.heap_live_slots.to_i * SLOT_BYTES
        (snapshot.census ? measured : [measured, slots].max).nonzero?
      end

      def status(ratio, pages)
        return :unknown unless ratio
        return :potential_fragmentation if ratio > FRAGMENTED_RATIO && pages.to_i > FRAGMENTED_PAGES

        ratio > ELEVATED_RATIO ? :elevated_rss_vs_heap : :normal
      end

      def free_slot_ratio(snapshot)
        free, live = snapshot.gc_stat.values_at(:heap_free_slots, :heap_live_slots)
        free.fdiv(free + live).round(3) if free && live && (free + live).positive?
      end
    end
  end
end
