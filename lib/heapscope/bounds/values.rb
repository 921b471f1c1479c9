# frozen_string_literal: true

module HeapScope
  # What the reader knows of a value. Nil stands for one that depends on the input.
  module Bounds
    # One of the program's objects. Each has one Known, so that comparing two calls nothing of the program's.
    class Known
      attr_reader :object

      def initialize(object)
        @object = object
      end

      def length = defined?(@length) ? @length : @length = Peek.length(object)
      def behaviour = @behaviour ||= Peek.behaviour(object)
    end

    # Some instance of a class.
    Instance = Struct.new(:behaviour)
    # A variable that has a number in it, which may be a setting or a counter.
    Variable = Struct.new(:owner, :name, :value)
    # The sum of something over a collection's entries, such as their bytes.
    Total = Struct.new(:collection)
    # An index that is less than `limit`. `of` is what it is the remainder of.
    Below = Struct.new(:limit, :of)
    # A Range.
    Span = Struct.new(:from, :to) do
      def numbers = to_a.map { Sum.of(_1).value }

      # How many entries it takes of a collection, at most.
      def taken
        case numbers
        in [..-1, _] then from * -1
        in [0, 1..] then to
        else nil
        end
      end

      # How many it leaves, at most.
      def left
        case numbers
        in [1.., last] then from if last == -1 || (to in Known)
        in [0, ..-2] then to * -1
        else nil
        end
      end
    end
    # A collection that was made from `collection`. It has more entries if `grown`, and some are left out if `cut`: all
    # but `keeps` of them, or those that `guard` chooses.
    Copy = Struct.new(:collection, :grown, :cut, :keeps, :guard)
    # A call of one of Ruby's own methods. `answer` is what its block gives.
    Message = Struct.new(:name, :arguments, :answer, :has_block) do
      def first = arguments[0]

      # Whichever way the block's comparison goes, it chooses entries by that.
      def choice = (answer in Test) ? answer.yes : Ways::ALWAYS
    end
    # A true or false value, as the Ways by which it is each.
    Test = Struct.new(:yes, :no)
    # What the code does to a collection or a Variable, and by which Ways that is reached. It `repeats` in a loop.
    Effect = Struct.new(:kind, :subject, :value, :guard, :site, :repeats) do
      # As part of code that is reached by `outer`. Of a write's guard, only the comparisons are ever used.
      def under(outer, in_loop)
        outer = outer.map { |way| way.select(&:sum) }.uniq if kind == :write
        Effect.new(kind, subject, value, Ways.both(outer, guard), site, in_loop || repeats)
      end
    end

    # A number, as a constant and multiples of terms. A term is a collection's length, a Variable, a Total, :clock, or a
    # :setting that cannot be read. `plus` and `minus` say that something of the input's is added or subtracted.
    Sum = Struct.new(:terms, :constant, :plus, :minus) do
      def self.number(value) = new({}, value, false, false)
      def self.term(term, factor = 1) = new({ term => factor }, 0, false, false)
      def self.of(value) = (value in Sum) ? value : new({}, 0, true, false)

      def +(other)
        sums = terms.merge(other.terms) { |_, mine, theirs| mine + theirs }.reject { |_, factor| factor.zero? }
        Sum.new(sums, constant + other.constant, plus || other.plus, minus || other.minus)
      end

      def *(other)
        signs = other.negative? ? [minus, plus] : [plus, minus]
        Sum.new(terms.transform_values { _1 * other }, constant * other, *signs)
      end

      def -(other) = self + (other * -1)
      def without(unwanted) = Sum.new(terms.except(*unwanted), constant, false, false)

      # What it is now, if it has only Variables.
      def value
        terms.sum(constant) { |term, factor| term.value * factor } if !plus && !minus && terms.keys.all?(Variable)
      end
    end
  end
end
