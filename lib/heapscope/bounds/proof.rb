# frozen_string_literal: true

module HeapScope
  module Bounds
    # Tells whether removals are sure to keep up with a method's stores. A cap that is not proven excuses nothing, but
    # a run can still see it act or be passed.
    class Proof
      # `stores` are the Effects that add to the collection, and `others` those that add to any other.
      def initialize(gauges, stores, others)
        @gauges = gauges
        @stores = stores
        @others = others
      end

      # Whether each store comes with one of the removals, once the collection is full or its entries are old.
      def follows?(removals)
        ways = removals.flat_map(&:guard).map { |way| way.reject { comes_true?(_1) } }
        needed = Ways.either(ways, Ways::NEVER)
        (@stores.empty? ? Ways::ALWAYS : @stores.flat_map(&:guard)).all? { |way| needed.any? { (_1 - way).empty? } }
      end

      # The same for an eviction, which must also take as much as was added, and not only move it.
      def evicts?(removals, condition)
        removals = removals.reject { _1.value == :pair }
        return false if !follows?(removals) || moves?(condition) || (condition.operator == :== && several?)

        enough?(removals, condition)
      end

      private

      # A key is new as a rule, and a `while` is taken to end only when it has no more to remove.
      def comes_true?(condition)
        case condition.operator
        when :key? then !condition.holds
        when :loop then true
        else @gauges.high?(condition) || @gauges.setting?(condition)
        end
      end

      def enough?(removals, condition)
        removals.any? { _1.repeats || (_1.value in :all | :some) } || (!several? && @gauges.falls?(condition))
      end

      def moves?(condition) = @others.any? { Ways.deciding(_1.guard).include?(condition) }

      def several?
        @stores.any? { _1.repeats || _1.value == :some } ||
          @stores.combination(2).any? { |one, other| Ways.both(one.guard, other.guard).any? }
      end
    end
  end
end
