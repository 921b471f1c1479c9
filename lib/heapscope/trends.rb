# frozen_string_literal: true

module HeapScope
  # The core's description of series of numbers.
  module Trends
    # `{pattern, slope, samples, min, max, mean, recovery_after_gc}` for each series.
    def self.of(series)
      NativeJson.parse(Native.shapes(series)).map do |shape|
        shape.merge(shape.slice(:pattern, :recovery_after_gc).transform_values(&:to_sym))
      end
    end
  end
  private_constant :Trends
end
