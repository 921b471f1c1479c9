# frozen_string_literal: true

module HeapScope
  module Bounds
    # That `sum` is above, at least or equal to zero, or that it is not. With :key?, `sum` is a collection that has the
    # key. With :unknown, or :loop inside a `while`, it is a choice that is not understood. A Reading makes each once,
    # so they compare by identity.
    class Condition
      attr_reader :sum, :operator, :holds, :site, :opposite

      def initialize(sum, operator, site = nil, opposite: nil)
        @sum = sum
        @operator = operator
        @site = site
        @holds = opposite.nil?
        @opposite = opposite || Condition.new(sum, operator, site, opposite: self)
      end

      def terms = (sum in Sum) ? sum.terms : {}
      def to_test = Test.new([[self]], [[opposite]])

      # Whether it says that `term` is high, or nil if it says nothing of that.
      def high?(term) = terms[term]&.then { |factor| operator == :== ? holds : factor.positive? == holds }

      # True too if that is not known.
      def true_now?
        value = sum.value or return true
        { :> => value.positive?, :>= => value >= 0, :== => value.zero? }[operator] == holds
      end
    end
  end
end
