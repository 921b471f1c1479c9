# frozen_string_literal: true

module HeapScope
  module Bounds
    # A Proc's `self`, and the local variables that it captured.
    class Closure
      HEADING = /\A([| ]*)== disasm: .*\((\d+),(-?\d+)\)-\((\d+),(-?\d+)\)/
      ACCESS = /\A([| ]*)\d{4,} [gs]et(?:local|blockparam)\S* +(\S+?)@\d/

      # Nil for a Proc that has no binding.
      def self.of(block)
        new(block, Peek.call(Proc, :binding, block))
      rescue ArgumentError
        nil
      end

      def initialize(block, binding)
        @block = block
        @binding = binding
      end

      def receiver = @binding.receiver
      def names = @binding.local_variables
      def local(name) = (@binding.local_variable_get(name) if names.include?(name))

      # The name of the local that an instruction reads or writes. Only the disassembly has those of outer scopes.
      def name_at(code, index)
        earlier = code.instructions.first(index).count { _1.name in :getlocal | :setlocal }
        accesses.dig(code.location, earlier) || :""
      end

      private

      def accesses
        @accesses ||= {}.tap do |found|
          lists = {}
          RubyVM::InstructionSequence.of(@block).disasm.scrub.each_line do |line|
            if (heading = HEADING.match(line))
              found[heading.captures.drop(1).map(&:to_i)] ||= lists[heading[1]] = []
            elsif (access = ACCESS.match(line))
              lists[access[1]]&.push(access[2].to_sym)
            end
          end
        end
      end
    end
  end
end
