# frozen_string_literal: true

module HeapScope
  module Tune
    # Finds the recipe with the least PSS that costs no CPU time.
    #
    # It tries each remedy alone. It then adds them to the best recipe so far, largest saving first, and keeps each that
    # helps beyond the noise. The best of many is partly luck, so the claim comes only from fresh trials at the end.
    class Search
      # The unchanged server runs again after this many other trials, so that a drift counts as noise.
      BETWEEN_BASELINES = 5
      # A smaller saving is not worth a setting.
      LEAST_SAVING = 0.01
      # A remedy that saves this share of what its group's best does alone may still beat it beside other remedies.
      RIVAL_SHARE = 0.7
      MOST_REPEATS = 4
      # Of a dozen comparisons, one would often pass the usual interval by chance. This is about Bonferroni's factor.
      WIDER = 1.4
      # Of the time, this much is kept for the confirmation, and of the rest at most this much is for single remedies.
      CONFIRMING_SHARE = 0.4
      ALONE_SHARE = 0.65

      STOPS = { Interrupt => :interrupted, Lab::OutOfTime => :out_of_time, Lab::Broken => :failed }.freeze

      # `out` has why each recipe is. `ending` is :confirmed, :refuted, :nothing or one of STOPS, and `failure` says how
      # the unchanged server failed.
      attr_reader :scores, :confirmation, :out, :ending, :failure, :best

      def initialize(lab, remedies)
        @lab = lab
        @remedies = remedies
        @scores = Scores.new
        @out = {}
        @best = AS_IT_IS
        @since_baseline = BETWEEN_BASELINES
        @kept_seconds = lab.seconds_left * CONFIRMING_SHARE
      end

      def call
        try_alone
        @best = best_so_far
        steps.each { |remedy| challenge(@best.with(remedy)) unless @best.parts.include?(remedy) }
        @ending = @best == AS_IT_IS ? without_a_winner : confirm
      rescue Interrupt, Lab::OutOfTime, Lab::Broken => e
        @best = best_so_far
        @ending = STOPS.find { |kind, _| e.is_a?(kind) }.last
        @failure = e.message if @ending == :failed
      end

      # The smallest recipe of those that beat the best but cost CPU time, or nil.
      def dearer
        smaller = (@scores.recipes - @out.keys).reject { affordable?(_1) }.select do |recipe|
          @scores.change(recipe, @best, :pss_bytes).then { _1.share <= -LEAST_SAVING && _1.certain?(WIDER) }
        end
        smaller.min_by { @scores.mean(_1, :pss_bytes) }
      end

      # The remedies that there was no time for.
      def skipped = @remedies.reject { @scores.count(alone(_1)).positive? || @out.key?(alone(_1)) }

      private

      def alone(remedy) = AS_IT_IS.with(remedy)
      def spare_seconds = @lab.seconds_left - [@kept_seconds, Confirmation.least_seconds(@lab, @best)].max

      def try_alone
        kept = spare_seconds * (1 - ALONE_SHARE)
        @remedies.each_with_index do |remedy, index|
          break if index.positive? && spare_seconds < kept + @lab.seconds_for(alone(remedy))

          run(alone(remedy))
        end
        baseline while @scores.count(AS_IT_IS) < 2
      end

      # Each remedy that saved something by itself. Only one of a group can be kept, so the others come last.
      def steps
        hopeful = @remedies.select { saving(_1) >= LEAST_SAVING }.sort_by { -saving(_1) }
        leaders = hopeful.uniq(&:group).to_h { [_1.group, _1] }
        rivals = hopeful.select { saving(_1) > saving(leaders[_1.group]) * RIVAL_SHARE }
        first = leaders.values.flat_map { forms(_1) }.sort_by { -gain(_1) }
        (first + rivals).flat_map { forms(_1) }.uniq
      end

      # A longer form must beat its shorter one, unless it has done so alone.
      def forms(remedy)
        remedy.base && !better?(alone(remedy), alone(remedy.base)) ? forms(remedy.base).push(remedy) : [remedy]
      end

      def gain(remedy) = saving(remedy) - (forms(remedy).one? ? 0 : saving(remedy.base))

      def saving(remedy)
        change = @scores.change(alone(remedy), AS_IT_IS, :pss_bytes) unless @out.key?(alone(remedy))
        change ? -change.share : 0
      end

      def challenge(recipe)
        while (due = due(recipe)) && spare_seconds > @lab.seconds_for(due)
          run(due)
        end
        @best = best_so_far
      end

      # Which of the two to run again, or nil if that could hardly change the answer.
      def due(recipe)
        return if @out.key?(recipe) || @out.key?(@best) || better?(recipe, @best)
        return recipe if @scores.count(recipe).zero?

        rarer = [recipe, @best].min_by { @scores.count(_1) }
        rarer if promising?(recipe, @best) && @scores.count(rarer) < MOST_REPEATS
      end

      # Of those that no other beats, the one with the fewest parts.
      def best_so_far
        simplest_first = (@scores.recipes - @out.keys).sort_by { [_1.parts.size, @scores.mean(_1, :pss_bytes)] }
        simplest_first.reduce(AS_IT_IS) { |best, recipe| better?(recipe, best) ? recipe : best }
      end

      def better?(recipe, other)
        promising?(recipe, other) && @scores.change(recipe, other, :pss_bytes).certain?(WIDER)
      end

      def promising?(recipe, other)
        pss = @scores.change(recipe, other, :pss_bytes) unless @out.key?(recipe)
        !pss.nil? && pss.share <= -LEAST_SAVING && affordable?(recipe)
      end

      # A short trial cannot show a few percent of CPU time. So the doubt is in a recipe's favour, unless a remedy in it
      # trades time. That may only spend what others saved, also by the GC's share, which has far less noise.
      def affordable?(recipe)
        cpu, gc = %i[cpu_seconds gc_share].map { @scores.change(recipe, AS_IT_IS, _1) }
        return [cpu, gc].compact.none? { _1.share.positive? } if recipe.remedies.any?(&:trades)

        !(cpu&.certain? && cpu.share.positive?)
      end

      def without_a_winner = skipped.empty? ? :nothing : :out_of_time

      def confirm
        @confirmation = Confirmation.new(@lab, @best).tap(&:call)
        @out[@best] = @confirmation.fault if @confirmation.fault
        return :confirmed if @confirmation.holds?

        @best = AS_IT_IS
        :refuted
      end

      # A page may have changed with the time of day, so the unchanged server is asked again before a trial is out.
      def run(recipe)
        baseline if @since_baseline >= BETWEEN_BASELINES || recipe == AS_IT_IS
        return if recipe == AS_IT_IS

        @since_baseline += 1
        trial = @lab.run(recipe)
        return @scores.add(recipe, trial) unless @lab.fault(trial)

        baseline
        (fault = @lab.fault(trial)) ? @out[recipe] = fault : @scores.add(recipe, trial)
      rescue Lab::Out => e
        @out[recipe] = e.message
      end

      # The second comes soon, because until then nothing is known of the noise.
      def baseline
        @since_baseline = @scores.count(AS_IT_IS).zero? ? BETWEEN_BASELINES - 2 : 0
        @scores.add(AS_IT_IS, @lab.run(AS_IT_IS))
      end
    end
  end
end
