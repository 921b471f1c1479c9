# frozen_string_literal: true

module HeapScope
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
  end
end
