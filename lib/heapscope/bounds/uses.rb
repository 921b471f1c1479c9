# frozen_string_literal: true

module HeapScope
  module Bounds
    # Reads how the program uses the growing variables that have no bound, for a capture to save.
    class Uses
      # Of this thread's CPU time. What is not read in it is read for a later capture.
      SECONDS = 0.1

      # A variable's writers do not change, so they are read once. The Hash is replaced and never changed.
      def initialize
        @writers = {}
      end

      # The core's `Reading`, or nil if the time is over.
      def reading(key, chain, library)
        writers = @writers[key] || (read(key, chain, library) unless library.late?) or return
        { length: chain.length, use: writers.merge(Entries.of(chain.objects.last)) }
      rescue Reading::Exhausted
        nil
      rescue StandardError, SystemStackError => e
        Reader.give_up(e).first
      end

      private

      def read(key, chain, library)
        writers = Writers.new(chain, library).to_h
        return if library.late?

        @writers = @writers.merge(key => writers).to_a.last(Growing::Earlier::MAX_VARIABLES).to_h
        writers
      end
    end
  end
end
