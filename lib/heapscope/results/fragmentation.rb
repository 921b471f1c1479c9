# frozen_string_literal: true

module HeapScope
  # Tells how much of a snapshot's RSS is free. For an older snapshot, it compares RSS with the bytes of the objects.
  module Fragmentation
    # A process needs about twice its objects' bytes anyway, for code, stacks and free slots.
    ELEVATED_RATIO = 2.5
    FRAGMENTED_RATIO = 4
    # In a smaller heap, the interpreter itself is most of RSS.
    FRAGMENTED_PAGES = 100
    # Free memory is worth a look if it is this share of RSS, and this large.
    FREE_SHARE = 0.25
    FREE_BYTES = 10 << 20
    # The smallest slot.
    SLOT_BYTES = 40
    NOTE = "Fragmentation is not confirmed: RSS also holds code, thread stacks and what C libraries allocate."
    NO_DATA = "Fragmentation is not confirmed or ruled out: the snapshot lacks RSS or its objects' bytes."
    private_constant :ELEVATED_RATIO, :FRAGMENTED_RATIO, :FRAGMENTED_PAGES, :FREE_SHARE, :FREE_BYTES, :SLOT_BYTES,
                     :NOTE, :NO_DATA

    class << self
      def assess(snapshot)
        rss = Arguments.instance!(:snapshot, snapshot, Snapshot).rss_bytes
        bytes = heap_bytes(snapshot)
        pages = snapshot.gc_stat[:heap_allocated_pages]
        ratio = rss.fdiv(bytes) if rss&.positive? && bytes
        { status: status(ratio, pages), rss_bytes: rss, heap_bytes_estimate: bytes, rss_to_heap_ratio: ratio&.round(2),
          free_slot_ratio: free_slot_ratio(snapshot), heap_allocated_pages: pages, note: ratio ? NOTE : NO_DATA,
          **measured(snapshot, ratio) }
      end

      private

      # The status and the note, for a snapshot that has the parts of RSS.
      def measured(snapshot, ratio)
        memory = snapshot.census&.[](:memory)
        return {} unless ratio && memory && memory[:unmeasured].empty?

        parts = memory[:parts].slice(*Shapes::PARTS.keys)
        in_allocator = parts[:allocator_free] + memory[:gaps]
        is_much = in_allocator + parts[:ruby_free_slots] >= [FREE_BYTES, FREE_SHARE * parts.values.sum].max
        { status: is_much ? :potential_fragmentation : status(ratio, 0), note: note(in_allocator, parts) }
      end

      def note(in_allocator, parts)
        slots, native = parts.values_at(:ruby_free_slots, :native).map { |bytes| Format.bytes(bytes) }
        "#{Format.bytes(in_allocator)} is free in the allocator, #{slots} is in Ruby's free slots, and native code " \
          "holds #{native}. Fragmentation is not confirmed: free memory may also be what a peak left."
      end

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
