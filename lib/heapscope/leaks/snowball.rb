# frozen_string_literal: true

module HeapScope
  class AutoRun
    # Tells when each cycle does more than the one before, as work does that goes through all that it has leaked. Such
    # work soon crawls or fails, so its run cannot wait for a cap. It goes by allocations, which no load disturbs.
    class Snowball
      # Each doubling of the run allocates twice as much for even work, and four times for work that grows evenly.
      FACTOR = 3
      # Work that steps up once passes one or two doublings.
      DOUBLINGS = 3

      def initialize
        @made = @before = @streak = 0
      end

      def seen? = @streak >= DOUBLINGS

      # Whether the run has just doubled.
      def mark?(cycles) = (cycles & (cycles - 1)).zero?

      # The block is the cycle with this index.
      def count(index)
        start = GC.stat(:total_allocated_objects)
        yield
        @made += GC.stat(:total_allocated_objects) - start
        return unless mark?(index + 1)

        @streak = @before.positive? && @made >= @before * FACTOR ? @streak + 1 : 0
        @before = @made
        @made = 0
      end
    end
    private_constant :Snowball
  end
end
