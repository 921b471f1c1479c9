# frozen_string_literal: true

module HeapScope
  # The core's description of series of numbers.
  module Trends
    GROWING = %i[linear_growth monotonic_growth exponential_like].freeze
    KINDS = {
      insufficient_data: :insufficient_data, bounded_plateau: :likely_cache, sawtooth: :recovering_collection
    }.freeze

    class << self
      # `{pattern, slope, samples, min, max, mean, recovery_after_gc}` for each series.
      def of(series) = Native.shapes(series).map { |shape| symbolize(shape) }

      # As `of`, for one series that a caller gave. It may have gaps.
      def describe(numbers)
        series = Arguments.instance!(:numbers, numbers, Enumerable).to_a.compact
        of([series.map { |number| Arguments.number!("each of numbers", number).to_f }]).first
      end

      def symbolize(shape) = shape.merge(shape.slice(:pattern, :recovery_after_gc).transform_values(&:to_sym))

      # `{name, series, trend, delta}` for each name's series, most growth first.
      def rows(series_by_name)
        rows = series_by_name.zip(of(series_by_name.values)).map do |(name, series), trend|
          { name:, series:, trend:, delta: series.last - series.first }
        end
        rows.sort_by { |row| [-row[:delta], row[:name]] }
      end

      def growing?(trend) = GROWING.include?(trend[:pattern])

      # The row of a report for a collection that had these sizes.
      def collection(name:, sizes:, owner:)
        trend = describe(sizes)
        { name:, owner:, kind: kind(trend), trend:, sizes:, max: sizes.max, min: sizes.min }
      end

      private

      def kind(trend)
        return :unbounded_candidate if growing?(trend)
        return :recovering_collection if trend[:pattern] == :bursty && trend[:recovery_after_gc] == :strong

        KINDS.fetch(trend[:pattern], :stable_or_noisy)
      end
    end
  end
  private_constant :Trends
end
