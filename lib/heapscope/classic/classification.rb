# frozen_string_literal: true

module HeapScope
  # Puts a workload's allocations and survivors into words.
  module Classification
    def self.churn_vs_leak(allocated:, retained:)
      return :insufficient_data unless allocated && retained && Arguments.number!(:allocated, allocated).positive?

      case [allocated, Arguments.number!(:retained, retained).fdiv(allocated)]
      in [count, ratio] if count > 10_000 && ratio < 0.05 then :high_churn_low_retention
      in [count, ratio] if count < 1000 && ratio > 0.5 then :sticky
      in [count, ratio] if count > 10_000 && ratio > 0.3 then :severe
      else :normal
      end
    end
  end
end
