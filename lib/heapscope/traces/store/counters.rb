# frozen_string_literal: true

require_relative "../../results/gc_causes"

module HeapScope
  module TraceStore
    # Running sums for each endpoint, which only ever rise. An estimate of allocations over all time would fall when a
    # light request is counted, so each batch of requests is estimated once, as it is added, and never again.
    class Counters
      MAX_ENDPOINTS = 1000
      OTHER = "(other)"

      # The counters that share a file. `estimate` is for all requests, from the `total` of those that were `counted`.
      # A book without those three has only exact sums.
      Book = Struct.new(:file, :counted, :total, :estimate, :exact) do
        def measured = [:requests, *counted, *total, *exact]

        # `unestimated` is the requests that came before any was counted.
        def fields = [*measured, *([estimate, :unestimated] if estimate)]
      end
      OBJECTS = Book.new(".heapscope-counters", :traced_requests, :traced_allocations, :allocations,
                         %i[seconds gc_seconds]).freeze
      # Version 1.0 drops the fields that it does not know from the first file, so these have their own.
      BYTES = Book.new(".heapscope-byte-counters", :weighed_requests, :weighed_bytes, :bytes, %i[rss_growth]).freeze
      COLLECTIONS = Book.new(".heapscope-gc-counters", nil, nil, nil, GcCauses::ALL.keys).freeze
      BOOKS = [OBJECTS, BYTES, COLLECTIONS].freeze

      # The exact sums of some totals, by endpoint.
      def self.measure(totals) = totals.sums.to_h { |row| [row.delete(:name), row] }

      def self.new_source = Random.urandom(8).unpack1("H*")

      # `source` tells these counters from all others, and from any that start again from zero in their place.
      attr_reader :book, :source, :rows

      def initialize(book, source = Counters.new_source, rows = {})
        @book = book
        @source = source
        @rows = rows
      end

      def add(measured)
        measured.each do |name, batch|
          row = row_for(name)
          book.measured.each { |field| row[field] += batch.fetch(field, 0) }
          next unless book.estimate

          # Bytes may be turned on after months, and the counter must not then jump by all of that time's requests.
          row[:unestimated] = batch[:requests] + (book == BYTES ? 0 : row[:unestimated])
          estimate(row, batch[book.counted].positive? ? batch : row)
        end
        self
      end

      private

      def row_for(name)
        name = OTHER unless rows.key?(name) || rows.size < MAX_ENDPOINTS
        rows[name] ||= book.fields.to_h { |field| [field, 0] }
      end

      def estimate(row, basis)
        return if basis[book.counted].zero?

        row[book.estimate] += Rational(row[:unestimated] * basis[book.total], basis[book.counted]).round
        row[:unestimated] = 0
      end
    end
  end
end
