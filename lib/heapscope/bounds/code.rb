# frozen_string_literal: true

module HeapScope
  module Bounds
    # One method's or block's instructions, in a form that is the same on every Ruby.
    class Code
      Instruction = Struct.new(:name, :operands, :line)
      # `argc` counts every value on the stack above the receiver.
      Call = Struct.new(:name, :argc, :plain, :block)

      SPLAT = 1
      BLOCK_ARGUMENT = 2
      ON_SELF = 4
      # A local's operand counts back from the end of its table, past this many words of the VM's.
      FRAME_WORDS = 2
      LITERALS = %i[putobject putstring putchilledstring duparray duphash opt_str_freeze opt_str_uminus opt_ary_freeze
                    opt_hash_freeze].freeze
      SAME = { putnil: [:literal, nil], putobject_INT2FIX_0_: [:literal, 0], putobject_INT2FIX_1_: [:literal, 1],
               opt_getinlinecache: [:literal, nil], objtostring: [:nop], opt_setinlinecache: [:nop] }.freeze
      LOCAL = /\A(?:(get|set)local(?:_WC_(\d))?|(get|set)blockparam(?:proxy)?)\z/

      attr_reader :file, :lines, :location

      # Nil for one of Ruby's own methods.
      def self.of(sequence) = (new(sequence.to_a) unless sequence.path.start_with?("<internal:"))

      def initialize(parts)
        @location = parts[4][:code_location]
        @file = parts[6]
        @lines = parts[8]..[@location[2], parts[8]].max
        @locals, @parameters, _, @body = parts[10..]
      end

      def instructions = @instructions ||= decode
      def target(label) = instructions && @labels.fetch(label)
      def slot(position) = @locals.size + FRAME_WORDS - position
      def defaults? = @parameters.key?(:opt)
      def among?(frames) = frames.any? { _1.path == file && lines.cover?(_1.lineno) }

      # Whether it calls its block or hands it on, and does not only keep it.
      def yields? = %i[invokeblock invokesuper getblockparamproxy sendforward].any? { names.key?(_1) }

      # Every variable, constant and method that it or its blocks name.
      def names = @names ||= symbols(@body, {})

      # How many of `count` arguments go to its first locals, and the instruction that it then starts at.
      def entrance(count)
        required = @parameters.fetch(:lead_num, 0)
        starts = @parameters[:opt] or return [[count, required].min, 0]
        given = (count - required).clamp(0, starts.size - 1)
        [[count, required + given].min, target(starts[given])]
      end

      # Whether an instruction is in the body of a `while` or an `until`.
      def in_loop?(index)
        @loops ||= instructions.each_with_index.filter_map do |instruction, at|
          (target(instruction.operands[0])..at) if instruction.name in :jump | :branchif | :branchunless
        end
        @loops.any? { _1.cover?(index) }
      end

      private

      def symbols(items, found)
        items.each do |item|
          case item
          when Symbol then found[item] = true
          when Hash then found[item[:mid]] = true if telling?(item)
          when Array then symbols(item, found)
          end
        end
        found
      end

      # Nearly all code calls `[]` or `<<` on something, so an operator counts only on `self`.
      def telling?(call)
        (call in { mid: Symbol => name, flag: Integer => flag }) && (name.match?(/\w/) || flag.anybits?(ON_SELF))
      end

      def decode
        @labels = {}
        line = lines.first
        @body.each_with_object([]) do |item, list|
          case item
          when Integer then line = item
          when Symbol then @labels[item] = list.size
          else plain(*item).each { |name, *operands| list << Instruction.new(name, operands, line) }
          end
        end
      end

      def plain(name, *operands)
        return [SAME[name]] if SAME.key?(name)
        return [[:literal, operands[0]]] if LITERALS.include?(name)
        return [local(Regexp.last_match, *operands)] if LOCAL.match(name)

        calling(name, operands) || [[name, *operands]]
      end

      def calling(name, operands)
        case name
        when :opt_new then [[:jump, operands[1]]]
        when :opt_neq then [call(name, operands[1])]
        when :opt_aref_with then [[:literal, operands[0]], call(name, operands[1])]
        when :opt_aset_with then [[:literal, operands[0]], [:swap], call(name, operands[1])]
        else [call(name, *operands)] if operands[0] in { mid: _ }
        end
      end

      def local(match, slot, level = match[2].to_i) = [:"#{match[1] || match[3]}local", slot, level]

      def call(name, data, block = nil)
        extra = data.fetch(:kw_arg, []).size + (data[:flag].anybits?(BLOCK_ARGUMENT) ? 1 : 0)
        extra += 1 if name.end_with?("forward")
        plain = data[:flag].anybits?(SPLAT) ? 0 : data[:orig_argc]
        [name.start_with?("invoke") ? name.name.delete_suffix("forward").to_sym : :send,
         Call.new(data[:mid], data[:orig_argc] + extra, plain, block && Code.new(block))]
      end
    end
  end
end
