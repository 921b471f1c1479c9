# frozen_string_literal: true

module HeapScope
  # Scales what was measured to a rate. Each result is nil when a figure is missing or the divisor is not positive.
  module Extrapolation
    CAVEAT = "This is not a prediction: it holds only if the work and its rate stay as they were measured."
    private_constant :CAVEAT

    class << self
      def retention_per_hour(retained_bytes:, elapsed_seconds:)
        rate = quotient(retained_bytes:, elapsed_seconds:)
        rate && { bytes_per_second: rate, bytes_per_hour: rate * 3600, label: "extrapolation", caveat: CAVEAT }
      end

      def objects_per_run(retained_objects:, runs:)
        rate = quotient(retained_objects:, runs:)
        rate && { retained_objects_per_run: rate, label: "per-run retention" }
      end

      private

      def quotient(**figures)
        amount, divisor = figures.map { |name, value| value && Arguments.number!(name, value) }
        amount.fdiv(divisor) if amount && divisor&.positive?
      end
    end
  end
end
