# frozen_string_literal: true

module HeapScope
  # Describes a series of numbers.
  module Growth
    PATTERNS = %i[stable bursty linear_growth monotonic_growth sawtooth exponential_like bounded_plateau
                  insufficient_data].freeze

    # `{pattern, slope, samples, min, max, mean, recovery_after_gc}`. The slope is Theil-Sen's.
    def self.analyze(numbers)
      series = Arguments.instance!(:numbers, numbers, Enumerable).to_a.compact
      Trends.of([series.map { |number| Arguments.number!("each of numbers", number).to_f }]).first
    end
  end

  # The core's description of series of numbers.
  module Trends
    GROWING = %i[linear_growth monotonic_growth exponential_like].freeze

    class << self
      # `{pattern, slope, samples, min, max, mean, recovery_after_gc}` for each series.
      def of(series) = NativeJson.parse(Native.shapes(series)).map { |shape| symbolize(shape) }

      def symbolize(shape) = shape.merge(shape.slice(:pattern, :recovery_after_gc).transform_values(&:to_sym))

      # `{name, series, trend, delta}` for each name's series, most growth first.
      def rows(series_by_name)
        rows = series_by_name.zip(of(series_by_name.values)).map do |(name, series), trend|
          { name:, series:, trend:, delta: series.last - series.first }
        end
        rows.sort_by { |row| [-row[:delta], row[:name]] }
      end

      def growing?(trend) = GROWING.include?(trend[:pattern])
    end
  end
  private_constant :Trends
end
