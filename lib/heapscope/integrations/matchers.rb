# frozen_string_literal: true

module HeapScope
  # The matchers that run their block once.
  module RSpecMatchers
    # What one run leaves reachable, in objects unless `bytes` is chained.
    class RetainLessThan < BlockMatcher
      def initialize(limit)
        super()
        @limit = Arguments.number!(:limit, limit, min: 0)
        @unit = :objects
        @class_name = nil
      end

      def objects = tap { @unit = :objects }
      def bytes = tap { @unit = :bytes }
      def of(klass) = tap { @class_name = Arguments.class_name!(:klass, klass) }
      def description = Checks::Amounts.retain_claim(@limit, @unit, @class_name)

      private

      def check(block) = Checks::Amounts.retained(block, limit: @limit, unit: @unit, class_name: @class_name)
    end

    # How many objects one run creates.
    class AllocateLessThan < BlockMatcher
      def initialize(limit)
        super()
        @limit = Arguments.number!(:limit, limit, min: 0)
      end

      def objects = self
      def description = Checks::Amounts.allocate_claim(@limit)

      private

      def check(block) = Checks::Amounts.allocated(block, limit: @limit)
    end

    # How many more bytes are reachable after one run.
    class GrowHeapByMoreThan < BlockMatcher
      def initialize(bytes)
        super()
        @limit = Arguments.number!(:bytes, bytes, min: 0)
      end

      def description = Checks::Amounts.growth_claim(@limit)

      private

      def check(block) = Checks::Amounts.heap_growth(block, limit: @limit)
    end

    # The findings of one run.
    class RemainHealthy < BlockMatcher
      def description = "remain healthy"

      private

      def check(block) = Checks::Verdicts.healthy(block, severities: %i[medium high])
    end

    private_constant :RetainLessThan, :AllocateLessThan, :GrowHeapByMoreThan, :RemainHealthy
  end
end
