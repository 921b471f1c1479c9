# frozen_string_literal: true

module HeapScope
  module Bounds
    # Tells which Conditions compare a gauge with a limit. A gauge rises with each store: it is the collection's length,
    # that of another which is filled with it, a Total, or a counter.
    class Gauges
      # `writes` are the Effects on each Variable, and `filled` the collections that the same code stores in.
      def initialize(target, writes, filled)
        @target = target
        @writes = writes
        @filled = filled
      end

      # The Cap that a Condition stands for, if it says that a gauge is high, or that it is low.
      def cap(condition, high)
        gauge = condition.terms.keys.find { unit_of(_1) }
        return unless gauge && condition.high?(gauge) == high

        unit_of(gauge) == :bytes ? budget(condition, gauge) : count(condition, gauge)
      end

      # Whether it says that a gauge or the clock is high.
      def high?(condition) = condition.terms.keys.any? { (_1 == :clock || unit_of(_1)) && condition.high?(_1) }

      # Whether it is only about numbers that this code does not change.
      def setting?(condition) = (condition.sum in Sum) && condition.sum.value && !changes?(condition.sum)

      # Whether the gauge falls with one removal. A counter that starts again from zero does not.
      def falls?(condition)
        counter = condition.terms.keys.grep(Variable).find { unit_of(_1) } or return true
        @writes[counter].map { Sum.of(_1.value) }.any? { _1.terms[counter] == 1 && (_1.minus || _1.constant.negative?) }
      end

      def threshold(condition, gauge) = oriented(condition, gauge).without([gauge]) * -1

      # A limit that the same code raises, as before a rehash, is none.
      def fixed(sum, site, unit = :entries)
        return if changes?(sum)
        return Cap.new(site, unit, nil, nil, false) if sum.terms.keys == [:setting]

        limit = sum.value
        Cap.new(site, unit, limit, nil, false) if limit && limit > 1 && limit.to_f.finite?
      end

      private

      def changes?(sum) = sum.terms.keys.any? { @writes.key?(_1) }
      def oriented(condition, gauge) = condition.sum * (1.0 / condition.terms[gauge])

      def budget(condition, gauge)
        fixed(threshold(condition, gauge), condition.site, :bytes)&.tap { _1.used = gauge.value if gauge in Variable }
      end

      # A length that is compared with the input is an index's check.
      def count(condition, gauge)
        fixed(threshold(condition, gauge), condition.site) unless oriented(condition, gauge).minus || lags?(gauge)
      end

      # A counter that is far below the length counts something else, such as the entries that are in use.
      def lags?(gauge) = ((gauge in Variable) ? gauge.value : gauge.length) < (@target.length / 2) - 1

      def unit_of(term)
        case term
        when @target, *@filled then :entries
        when Total then :bytes if term.collection == @target
        when Variable then @writes.fetch(term, []).filter_map { step_of(Sum.of(_1.value), term) }.min
        end
      end

      def step_of(value, counter)
        return unless value.terms[counter] == 1 && !value.terms.key?(:clock)
        return :bytes if value.plus || value.terms.size > 1

        :entries if value.constant.positive?
      end
    end
  end
end
