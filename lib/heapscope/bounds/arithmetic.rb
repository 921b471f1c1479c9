# frozen_string_literal: true

module HeapScope
  module Bounds
    # What a call on a number gives.
    class Arithmetic
      SAME = %i[to_i to_f to_int round floor ceil abs utc seconds second].freeze
      SECONDS = { minute: 60, minutes: 60, hour: 3600, hours: 3600, day: 86_400, days: 86_400 }.freeze
      # Each as the operator of a Condition, and whether it holds.
      COMPARISONS = { :> => [:>, true], :>= => [:>=, true], :< => [:>=, false], :<= => [:>, false],
                      :== => [:==, true], :!= => [:==, false], positive?: [:>, true],
                      negative?: [:>=, false], zero?: [:==, true] }.freeze

      # The Ways under which a value is above zero.
      def self.positive(frame, value) = Ways.of(new(frame, value, :positive?, nil).value).yes

      def initialize(frame, left, name, right)
        @frame = frame
        @left = left
        @name = name
        @right = name.end_with?("?") ? Sum.number(0) : right
      end

      def value
        return unless [@left, @right].any? { _1 in Sum | Below }
        return @left if SAME.include?(@name)
        return left * SECONDS[@name] if SECONDS.key?(@name)

        COMPARISONS.key?(@name) ? compare(*COMPARISONS[@name]) : calculate
      end

      private

      def left = Sum.of(@left)
      def right = Sum.of(@right)

      def calculate
        case @name
        when :+ then ahead(left + right)
        when :- then left - right
        when :% then Below.new(right, @left)
        when :ago then Sum.term(:clock) - left
        when :nil? then Test.new(*Ways.of(@left).to_a.reverse)
        else right.value ? scaled(right.value) : scaled_right
        end
      end

      # A time that lies ahead may be when an entry expires.
      def ahead(sum)
        @frame.note(:deadline, nil, sum) if sum.terms.key?(:clock)
        sum
      end

      def scaled(factor)
        case @name
        when :* then left * factor
        when :/, :fdiv then left * (1.0 / factor) unless factor.zero?
        when :<< then left * (2.0**factor)
        end
      end

      def scaled_right = (right * left.value if @name == :* && left.value)

      def compare(operator, holds)
        return Ways.fixed(!holds) if operator == :== && (@right in Known)

        sum = difference(operator)
        return if sum.terms.empty? && !sum.value

        condition = @frame.condition(sum, operator).then { holds ? _1 : _1.opposite }
        return condition.to_test unless sum.terms.empty?

        Ways.fixed(condition.true_now?)
      end

      # `count % 100 == 0` comes true within a hundred.
      def difference(operator)
        return left - right unless (@left in Below) && operator == :== && (@left.of in Sum)

        Sum.new(@left.of.terms, 0) - @left.limit
      end
    end
  end
end
