# frozen_string_literal: true

module HeapScope
  module Bounds
    # What the program's other threads are running. It is looked up once for all collections.
    class OtherThreads
      def initialize(library)
        @library = library
        @backtraces = (Thread.list - [Thread.current]).filter_map { Peek.call(Thread, :backtrace_locations, _1) }
      end

      def in?(code) = @backtraces.any? { code.among?(_1) }

      # The blocks that they were started with, but for those whose code comes to none of these objects.
      def blocks(objects)
        return [] if @backtraces.empty?

        @reaches ||= @library.around(@backtraces.filter_map(&:last)).map { [_1, reach(_1)] }
        @reaches.filter_map { |block, reach| block if !reach || objects.any? { reach.met?(_1) } }
      end

      private

      # Until it meets one of its own objects, any Reading goes the same way as this one, which has none of the
      # program's. Nil if it did not get to the end.
      def reach(block)
        reading = Reading.new(@library, [[]])
        @library.block(reading, block)&.then { reading.enter(_1) }
        reading
      rescue Reading::Exhausted
        nil
      end
    end
  end
end
