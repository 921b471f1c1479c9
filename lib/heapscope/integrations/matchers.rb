# frozen_string_literal: true

module HeapScope
  # The classes behind the RSpec matchers.
  module RSpecMatchers
    # RSpec's protocol around a subclass's `check`. A run that could not tell fails either way round.
    class BlockMatcher
      include ::RSpec::Matchers::Composable

      def matches?(block) = run(block).confirmed?
      def does_not_match?(block) = run(block).refuted?

      def failure_message = @outcome.message
      def failure_message_when_negated = @outcome.message(negated: true)

      def supports_block_expectations? = true
      def supports_value_expectations? = false

      private

      def run(block)
        raise ArgumentError, "to #{description} needs a block, as in expect { work }" unless block.is_a?(Proc)

        @outcome = check(block)
      end
    end
    private_constant :BlockMatcher

    # Runs a leak hunt on the block.
    class LeakMemory < BlockMatcher
      def initialize
        super
        @cycles = :auto
        @within = nil
        @warmup = 2
        @config = HeapScope.config.dup
      end

      def cycles(count) = tap { @cycles = Arguments.cycles!(count) }
      def within(seconds) = tap { @within = Arguments.number!(:within, seconds, min: 0) }
      def warmup(count) = tap { @warmup = Arguments.integer!(:warmup, count, min: 0) }

      # Regexps match holder paths and class names. A String matches as it is written, and a class by its name.
      def ignoring(*patterns)
        classes, texts = patterns.flatten.partition { |pattern| pattern.is_a?(Module) }
        @config.ignored_classes += classes
        @config.ignore_patterns += texts.map { |text| text.is_a?(String) ? Regexp.escape(text) : text }
        self
      end

      def description = "leak memory"

      private

      def check(block)
        Checks::Verdicts.leak(block, cycles: @cycles, within: @within, warmup: @warmup, config: @config,
                                     patterns_go: "the matcher: leak_memory.ignoring(pattern)")
      end
    end
    private_constant :LeakMemory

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

    # The most bytes that one run has in use.
    class PeakBelow < BlockMatcher
      def initialize(bytes)
        super()
        @limit = Arguments.number!(:bytes, bytes, min: 0)
      end

      def description = Checks::Amounts.peak_claim(@limit)

      private

      def check(block) = Checks::Amounts.peak(block, limit: @limit)
    end

    # The findings of one run.
    class RemainHealthy < BlockMatcher
      def description = "remain healthy"

      private

      def check(block) = Checks::Verdicts.healthy(block)
    end

    private_constant :RetainLessThan, :AllocateLessThan, :GrowHeapByMoreThan, :PeakBelow, :RemainHealthy
  end
end
