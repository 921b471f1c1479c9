# frozen_string_literal: true

module HeapScope
  class Footprint
    # What one process says of its own memory, through the agent or a guest.
    class Inside
      include HeapFriend

      # This command may share the process's container, and needs about this much for each object of a heap.
      BYTES_PER_OBJECT = 200

      # `figures` are the parts of its RSS. `libraries` has `{bytes:, code_bytes:}` by name, and `sizes` are for a
      # HeapChange. Both are nil if the heap was not read, and `gap` then says why.
      attr_reader :figures, :pause_seconds, :libraries, :sizes, :gap

      # A walk of the heap `in_process` would pause the process for long, so that gives no libraries.
      def initialize(client, in_process:)
        @figures, @pause_seconds = client.memory
        @gap = in_process ? "--in-process does not read the heap" : read_heap(client)
      end

      # Its anonymous memory by heading. Without `live`, garbage is not told from the objects that are in use.
      def amounts(live:)
        parts, gaps = figures.values_at(:parts, :gaps)
        objects = parts[:ruby_objects]
        built = live ? libraries.sum { |_, library| library[:bytes] } : objects
        { built:, garbage: [objects - built, 0].max, free_slots: parts[:ruby_free_slots],
          allocator_free: parts[:allocator_free] + gaps, **parts.slice(:jit, :native, :stacks),
          other: parts[:other] - gaps }
      end

      private

      def read_heap(client)
        room = Native::Memory.free_bytes
        return "this command has no room to read the heap" if room && room < figures[:object_count] * BYTES_PER_OBJECT

        take(client.capture)
      rescue SnapshotError, CapabilityError => e
        e.message
      end

      def take(capture)
        native = capture.heap.native
        return "the agent is too old to record libraries" unless native.libraries?

        @figures = HeapOutline.new(capture.heap).memory_figures
        @pause_seconds = [@pause_seconds, capture.pause_seconds].max
        @sizes = HeapChange.sizes(capture.heap)
        @libraries = native.libraries.to_h do |row|
          [row[:name], { bytes: row[:bytes], code_bytes: row[:contents].values_at(:code, :classes).sum }]
        end
        nil
      end
    end
  end
end
