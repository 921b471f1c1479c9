# frozen_string_literal: true

module HeapScope
  # Describes a series of numbers.
  module Growth
    PATTERNS = %i[stable bursty linear_growth monotonic_growth sawtooth exponential_like bounded_plateau
                  insufficient_data].freeze

    # `{pattern, slope, samples, min, max, mean, recovery_after_gc}`. The slope is Theil-Sen's.
    def self.analyze(numbers) = Trends.describe(numbers)
  end
end
