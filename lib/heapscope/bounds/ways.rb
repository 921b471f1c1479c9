# frozen_string_literal: true

module HeapScope
  module Bounds
    # The ways by which code is reached, which are its guard. Each is a list of the Conditions that all hold on it.
    module Ways
      ALWAYS = [[].freeze].freeze
      NEVER = [].freeze
      # With more ways than this, only what they have in common is kept.
      MAX_WAYS = 8

      class << self
        def both(left, right)
          return left if right == ALWAYS
          return right if left == ALWAYS

          ways = left.product(right).filter_map { together(*_1) }
          right.one? && right[0].one? ? ways : simplest(ways)
        end

        def either(left, right) = left == right ? left : simplest(left + right)

        # The Conditions that make a difference to whether the code is reached.
        def deciding(guard)
          guard.flat_map do |way|
            way.reject { |condition| guard.any? { (_1 - (way - [condition]) - [condition.opposite]).empty? } }
          end
        end

        # What a caller needs to know of a guard.
        def summary(guard)
          return guard if guard == ALWAYS

          deciding = deciding(guard)
          simplest(guard.map { |way| way & deciding })
        end

        def fixed(truth) = truth ? Test.new(ALWAYS, NEVER) : Test.new(NEVER, ALWAYS)

        # A Test for any value.
        def of(value)
          case value
          when Test then value
          when Known then fixed(value.object)
          when Sum then Test.new(ALWAYS, value.terms.key?(:setting) ? ALWAYS : NEVER)
          else Test.new(ALWAYS, ALWAYS)
          end
        end

        # The value of an expression that is one thing or another, each with its guard.
        def join(*sides)
          values = sides.map(&:first)
          return values[0] if values[0] == values[1]
          return unless values.any?(Test) || values.all? { boolean?(_1) }

          Test.new(*%i[yes no].map { |side| either(*sides.map { |value, guard| both(guard, of(value)[side]) }) })
        end

        private

        def boolean?(value) = (value in Known) && (value.object in true | false | nil)

        def together(one, other) = (one | other if other.none? { one.include?(_1.opposite) })

        def simplest(ways)
          kept = ways.each_with_object([]) { |way, list| add(list, way) }
          kept.size > MAX_WAYS ? [kept.reduce(:&)] : kept
        end

        def add(kept, way)
          return if kept.any? { _1.size <= way.size && (_1 - way).empty? }

          kept.reject! { _1.size > way.size && (way - _1).empty? }
          twin = kept.find { twins?(way, _1) }
          twin ? add(kept, way & kept.delete(twin)) : kept << way
        end

        # Two ways that differ only in how one Condition went are one way without it.
        def twins?(way, other)
          way.size == other.size && (way - other).then { _1.one? && other.include?(_1[0].opposite) }
        end
      end
    end
  end
end
