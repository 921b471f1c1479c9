# frozen_string_literal: true

module HeapScope
  # Single detectors, for data that the caller gathered.
  module Detectors
    KINDS = {
      insufficient_data: :insufficient_data, bounded_plateau: :likely_cache, sawtooth: :recovering_collection
    }.freeze
    COLLECTION = /\A(Array|Hash|Set|Thread::(Sized)?Queue|Concurrent::(Map|Array|Hash|Set))\z/
    private_constant :KINDS, :COLLECTION

    class << self
      # `{inventory, findings}` for what hangs on each thread.
      def analyze_thread_locals = ThreadLocals.analyze(HeapScope.config)

      # HS004 for each class of collections that keeps growing. It takes `class_series` as a Hash or as its rows.
      def collection_findings(class_series)
        rows = class_series.is_a?(Hash) ? class_series.map { |name, row| { name: name.to_s, **row } } : class_series
        rows.filter_map do |row|
          next unless COLLECTION.match?(row[:name]) && Trends.growing?(Growth.analyze(row[:series]))

          Finding.new(**NativeJson.parse(Native.growing_collection(row[:name], row[:series].map(&:to_i))))
        end
      end

      def classify_collection_growth(name:, sizes:, owner: nil)
        trend = Growth.analyze(sizes)
        { name:, owner:, kind: kind(trend), trend:, sizes:, max: sizes.max, min: sizes.min }
      end

      private

      def kind(trend)
        return :unbounded_candidate if Trends.growing?(trend)
        return :recovering_collection if trend[:pattern] == :bursty && trend[:recovery_after_gc] == :strong

        KINDS.fetch(trend[:pattern], :stable_or_noisy)
      end
    end
  end
end
