# frozen_string_literal: true

module HeapScope
  module RSpecMatchers
    # Runs a leak hunt on the block. An inconclusive one fails either way round.
    class LeakMemory
      include ::RSpec::Matchers::Composable

      def initialize
        @cycles = 8
        @warmup = 2
        @config = HeapScope.config.dup
      end

      def cycles(count) = tap { @cycles = Arguments.integer!(:cycles, count, min: 1) }
      def warmup(count) = tap { @warmup = Arguments.integer!(:warmup, count, min: 0) }

      # Regexps match holder paths and class names. A String matches as it is written, and a class by its name.
      def ignoring(*patterns)
        classes, texts = patterns.flatten.partition { |pattern| pattern.is_a?(Module) }
        @config.ignored_classes += classes
        @config.ignore_patterns += texts.map { |text| text.is_a?(String) ? Regexp.escape(text) : text }
        self
      end

      def matches?(block) = verdict(block) == :leaking
      def does_not_match?(block) = verdict(block) == :healthy

      def description = "leak memory"
      def failure_message = "expected the block to leak memory.\n\n#{@report}"
      def failure_message_when_negated = "expected the block not to leak memory.\n\n#{@report}"

      def supports_block_expectations? = true
      def supports_value_expectations? = false

      private

      def verdict(block)
        raise ArgumentError, "leak_memory needs a block, as in expect { work }" unless block.is_a?(Proc)

        @report = LeakHunt.new(cycles: @cycles, warmup: @warmup, config: @config).run(block)
        @report.verdict
      end
    end
    private_constant :LeakMemory
  end
end
