# frozen_string_literal: true

module HeapScope
  # Single detectors, for data that the caller gathered.
  module Detectors
    COLLECTION = /\A(Array|Hash|Set|Thread::(Sized)?Queue|Concurrent::(Map|Array|Hash|Set))\z/
    private_constant :COLLECTION

    class << self
      # `{inventory, findings}` for what hangs on each thread.
      def analyze_thread_locals = ThreadLocals.analyze(HeapScope.config)

      # HS004 for each class of collections that keeps growing. It takes `class_series` as a Hash or as its rows.
      def collection_findings(class_series)
        rows = class_series.is_a?(Hash) ? class_series.map { |name, row| { name: name.to_s, **row } } : class_series
        rows.filter_map do |row|
          next unless COLLECTION.match?(row[:name]) && Trends.growing?(Trends.describe(row[:series]))

          Finding.new(**Native.growing_collection(row[:name], row[:series].map(&:to_i)))
        end
      end

      def classify_collection_growth(name:, sizes:, owner: nil) = Trends.collection(name:, sizes:, owner:)
    end
  end
end
