# frozen_string_literal: true

module HeapScope
  module Tune
    # The trials of each recipe, and what they show beyond their noise. A recipe has only a few, so the noise of a
    # figure is pooled over all recipes, as a share of their means.
    class Scores
      # Student's t for a two-sided 95% interval, by degrees of freedom from 1.
      T = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13].freeze

      # A difference as a share of the other's mean. `error` is its standard error, and `noise` is half the width of its
      # interval. Both are nil until some recipe has been repeated.
      Change = Struct.new(:share, :error, :noise) do
        def certain?(factor = 1) = !noise.nil? && share.abs > noise * factor
        def to_h = { share: share.round(4), error: error&.round(4), certain: certain? }
      end

      def initialize
        @trials = {}
        @noises = Hash.new { |noises, figure| noises[figure] = noise(figure) }
      end

      def add(recipe, trial)
        @noises.clear
        (@trials[recipe] ||= []) << trial
      end

      def recipes = @trials.keys
      def trials(recipe) = @trials.fetch(recipe, [])
      def count(recipe) = trials(recipe).size

      def mean(recipe, figure) = values(recipe, figure).then { _1.sum.fdiv(_1.size) if _1.any? }

      # The standard error of that mean.
      def error(recipe, figure)
        noise, = @noises[figure]
        mean(recipe, figure)&.then { _1 * noise / Math.sqrt(values(recipe, figure).size) } if noise
      end

      # Nil if either lacks the figure.
      def change(recipe, other, figure)
        mine, theirs = [recipe, other].map { mean(_1, figure) }
        return unless mine && theirs&.positive?

        share = (mine / theirs) - 1
        noise, freedom = @noises[figure]
        error = Math.hypot(error(recipe, figure), error(other, figure) * mine / theirs) / theirs if noise
        Change.new(share, error, error&.*(T.fetch(freedom - 1, T.last)))
      end

      private

      def values(recipe, figure) = trials(recipe).filter_map(&figure)

      # With its degrees of freedom.
      def noise(figure)
        repeated = recipes.select { values(_1, figure).size > 1 && mean(_1, figure).positive? }
        freedom = repeated.sum { values(_1, figure).size - 1 }
        squares = repeated.sum { |recipe| values(recipe, figure).sum { ((_1 / mean(recipe, figure)) - 1)**2 } }
        [Math.sqrt(squares / freedom), freedom] if freedom.positive?
      end
    end
  end
end
