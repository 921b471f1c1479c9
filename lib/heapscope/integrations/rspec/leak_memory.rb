# frozen_string_literal: true

module HeapScope
  module RSpecMatchers
    # Runs a leak hunt on the block.
    class LeakMemory < BlockMatcher
      def initialize
        super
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

      def description = "leak memory"

      private

      def check(block) = Checks::Verdicts.leak(block, cycles: @cycles, warmup: @warmup, config: @config)
    end
    private_constant :LeakMemory
  end
end
