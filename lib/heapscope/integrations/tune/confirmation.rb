# frozen_string_literal: true

module HeapScope
  module Tune
    # Fresh trials of the winner and of the unchanged server, by turns. They are as long as the time allows, because
    # workers share less the longer they serve.
    class Confirmation
      PAIRS = 2..3
      # A third pair is worth less than trials that are this many times as long as usual.
      SHORTEST_OF_THREE = 2
      LONGEST = 10
      # Trials may be slower than they were.
      MARGIN = 1.1

      # `fault` is why the winner is out, or nil.
      attr_reader :scores, :fault

      def self.least_seconds(lab, recipe) = new(lab, recipe).seconds(PAIRS.min, 1)

      def initialize(lab, recipe)
        @lab = lab
        @recipe = recipe
        @scores = Scores.new
      end

      def seconds(pairs, length) = pairs * MARGIN * [AS_IT_IS, @recipe].sum { @lab.seconds_for(_1, length) }

      def call
        run_pairs
        @fault = @scores.trials(@recipe).lazy.filter_map { @lab.fault(_1) }.first
      rescue Lab::Out => e
        @fault = e.message
      end

      def holds? = !@fault && @scores.change(@recipe, AS_IT_IS, :pss_bytes).then { _1.certain? && _1.share.negative? }

      private

      # The order turns round in each pair, so that a drift favours neither.
      def run_pairs
        pairs = seconds(PAIRS.max, SHORTEST_OF_THREE) < @lab.seconds_left ? PAIRS.max : PAIRS.min
        length = LONGEST.step(1, -0.1).find { seconds(pairs, _1) < @lab.seconds_left } || 1
        [AS_IT_IS, @recipe, @recipe, AS_IT_IS].cycle.first(2 * pairs).each { @scores.add(_1, @lab.run(_1, length)) }
      rescue Lab::OutOfTime
        raise if [AS_IT_IS, @recipe].any? { @scores.count(_1) < PAIRS.min }
      end
    end
  end
end
