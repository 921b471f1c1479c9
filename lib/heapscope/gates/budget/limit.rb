# frozen_string_literal: true

module HeapScope
  # The figures that a budget can limit.
  class Budget
    # Compares one figure of a Diff with its limit.
    class Limit
      # Below this, a handful of objects swings the ratio.
      RATIO_ALLOCATIONS = 1000

      def initialize(label, figure, unit)
        @label = label
        @figure = figure
        @unit = unit
      end

      # A sentence, or nil if the figure is within the limit.
      def violation(diff, limit)
        value = measure(diff)
        return "#{@label} could not be measured, so the limit of #{show(limit)} was not checked." unless value
        return if value <= limit || (@unit == :ratio && diff.allocated_delta <= RATIO_ALLOCATIONS)

        "#{@label} came to #{show(value)}, over the limit of #{show(limit)}."
      end

      private

      def measure(diff)
        diff.public_send(@figure) if diff && (@figure != :heap_bytes_estimate_delta || diff.bytes?)
      end

      def show(number)
        case @unit
        when :ratio then "#{format("%.4g", number * 100)}%"
        when :count then Format.count(number)
        else "#{Format.plural(number, "byte")}#{" (#{Format.bytes(number)})" if number.abs >= 1024}"
        end
      end
    end

    LIMITS = {
      max_retained_objects: Limit.new("Retained objects", :surviving_estimate, :count),
      max_retained_bytes: Limit.new("Retained bytes", :heap_bytes_estimate_delta, :bytes),
      max_retention_ratio: Limit.new("The retention ratio", :retention_ratio, :ratio),
      max_rss_growth: Limit.new("RSS growth", :rss_delta, :bytes),
      max_heap_live_growth: Limit.new("Growth in live heap slots", :heap_live_delta, :count)
    }.freeze
    private_constant :Limit, :LIMITS
  end
end
