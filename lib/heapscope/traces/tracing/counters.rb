# frozen_string_literal: true

module HeapScope
  module Tracing
    # Running sums for each endpoint, which only ever rise. An estimate of allocations over all time would fall when a
    # light request is counted, so each batch of requests is estimated once, as it is added, and never again.
    class Counters
      MAX_ENDPOINTS = 1000
      OTHER = "(other)"
      MEASURED = %i[requests traced_requests traced_allocations seconds gc_seconds].freeze
      # `unestimated` is the requests that came before any was counted.
      FIELDS = [*MEASURED, :allocations, :unestimated].freeze

      # What a summary measured, by endpoint.
      def self.measure(summary)
        summary[:endpoints].to_h do |row|
          requests, traced = row.values_at(:requests, :traced_requests)
          seconds, gc_seconds = %i[duration_ms gc_ms].map { |key| row.dig(key, :mean).to_f * requests / 1000 }
          traced_allocations = (row.dig(:allocations, :mean).to_f * traced).round
          [row[:name], { requests:, traced_requests: traced, traced_allocations:, seconds:, gc_seconds: }]
        end
      end

      # `source` tells these counters from all others, and from any that start again from zero in their place.
      attr_reader :source, :rows

      def initialize(source = Random.urandom(8).unpack1("H*"), rows = {})
        @source = source
        @rows = rows
      end

      def add(measured)
        measured.each do |name, batch|
          row = row_for(name)
          MEASURED.each { |field| row[field] += batch[field] }
          row[:unestimated] += batch[:requests]
          estimate(row, batch[:traced_requests].positive? ? batch : row)
        end
        self
      end

      private

      def row_for(name)
        name = OTHER unless rows.key?(name) || rows.size < MAX_ENDPOINTS
        rows[name] ||= FIELDS.to_h { |field| [field, 0] }
      end

      def estimate(row, basis)
        return if basis[:traced_requests].zero?

        row[:allocations] += Rational(row[:unestimated] * basis[:traced_allocations], basis[:traced_requests]).round
        row[:unestimated] = 0
      end
    end
  end
end
