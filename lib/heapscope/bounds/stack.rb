# frozen_string_literal: true

module HeapScope
  module Bounds
    # The instructions that only move values on the stack, or give one that the reader has no use for.
    module Stack
      # How many values each of these takes and leaves. A Symbol is for a count that is its first or second operand.
      OPAQUE = {
        nop: [0, 0], pop: [1, 0], adjuststack: [:first, 0], putspecialobject: [0, 1], getspecial: [0, 1],
        setspecial: [1, 0], setconstant: [2, 0], concatstrings: [:first, 1], anytostring: [2, 1], intern: [1, 1],
        toregexp: [:second, 1], newarraykwsplat: [:first, 1], concatarray: [2, 1], concattoarray: [2, 1],
        pushtoarray: [:first, 0], pushtoarraykwsplat: [1, 0], splatarray: [1, 1], splatkw: [0, 0], defined: [1, 1],
        definedivar: [0, 1], checkmatch: [2, 1], checkkeyword: [0, 1], checktype: [1, 1], once: [0, 1],
        opt_case_dispatch: [1, 0], opt_newarray_max: [:first, 1], definemethod: [0, 0],
        opt_newarray_min: [:first, 1], opt_newarray_send: [:first, 1], opt_duparray_send: [1, 1], definesmethod: [1, 0]
      }.freeze
      MOVES = {
        dup: ->(stack, _) { stack.push(stack.last) }, dupn: ->(stack, count) { stack.concat(stack.last(count)) },
        swap: ->(stack, _) { stack.concat(stack.pop(2).reverse) },
        opt_reverse: ->(stack, count) { stack.concat(stack.pop(count).reverse) },
        topn: ->(stack, depth) { stack.push(stack[-1 - depth]) },
        setn: ->(stack, depth) { stack.fill(stack.last, [stack.size - 1 - depth, 0].max, 1) }
      }.freeze

      # Nil if the instruction is not one of these.
      def self.apply(stack, name, operands)
        return MOVES[name].call(stack, operands[0]) if MOVES.key?(name)
        return unless OPAQUE.key?(name)

        taken, left = OPAQUE[name].map { { first: operands[0], second: operands[1] }.fetch(_1, _1) }
        stack.pop(taken)
        stack.fill(nil, stack.size, left)
      end
    end
  end
end
