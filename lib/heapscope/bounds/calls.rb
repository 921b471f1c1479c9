# frozen_string_literal: true

module HeapScope
  module Bounds
    # What one call gives and does. Ruby code is followed, and Ruby's own methods are known by name.
    class Calls
      SETTINGS = /max|limit|cap|size|\A\[\]\z/
      ENDING = %i[raise fail throw].freeze
      WAITING = %i[sleep wait].freeze
      LOOPS = /\A(loop|times|upto|downto|step|map|reverse_each|each(_.*)?)\z/
      CLOCKS = %i[now monotonic_time clock_gettime].freeze
      TICKS = { millisecond: 1e3, float_millisecond: 1e3, microsecond: 1e6, float_microsecond: 1e6,
                nanosecond: 1e9 }.freeze

      def initialize(reading, frame, call, receiver, arguments)
        @reading = reading
        @frame = frame
        @call = call
        @name = call.name
        @receiver = receiver
        @arguments = arguments
      end

      def value
        return @frame.halt if ENDING.include?(@name)

        @frame.note(:wait, nil, @arguments.last) if WAITING.include?(@name)
        value = dispatch((Peek.method_of(@receiver.behaviour, @name) if @receiver in Known | Instance))
        clock? && !Sum.of(value).terms.key?(:clock) ? clock : value
      end

      def super_value
        own = @frame.scope.definition
        return dispatch(nil) unless own && (@receiver in Known | Instance)

        @name = own.name
        later = Peek.ancestors(@receiver.behaviour).drop_while { !Peek.same?(_1, own.owner) }.drop(1)
        dispatch(later.lazy.filter_map { |mod| defined_in(mod) }.first)
      end

      private

      # A class's own method lies behind those of the modules that are prepended to it.
      def defined_in(mod)
        method = Peek.method_of(mod, @name)
        method = method.super_method until method.nil? || Peek.same?(method.owner, mod)
        method
      end

      def clock? = CLOCKS.include?(@name) || (@name == :current && @receiver == @reading.known(Time))

      def clock
        unit = @arguments[1]
        Sum.term(:clock, (unit in Known) && (unit.object in Symbol) ? TICKS.fetch(unit.object, 1) : 1)
      end

      def dispatch(method)
        code = @reading.code_of(method) if method
        return follow(method, code) if code && @name != :new

        name = attribute(method)
        name ? access(name) : builtin
      end

      def follow(method, code)
        outcome = @reading.call(method, code, @receiver, @arguments)
        @frame.adopt(outcome.effects) if outcome
        run_block(code.yields?)
        outcome&.value || (@block&.value if @name == :synchronize) || setting
      end

      # The variable or member that an accessor is for.
      def attribute(method)
        return unless method && (@receiver in Known)

        name = method.original_name.name.delete_suffix("=")
        return name.to_sym if Peek.members(@receiver.object).key?(name.to_sym)

        :"@#{name}" if method.source_location && name.match?(/\A\w+\z/) && !RubyVM::InstructionSequence.of(method)
      end

      def access(name)
        return @reading.variable(@receiver, name) unless @name.end_with?("=")

        @reading.assign(@frame, @receiver, name, @arguments[0])
        @arguments[0]
      end

      def builtin
        run_block(!(@name in :lambda | :proc | :new))
        return @block&.value if @name == :synchronize
        return Test.new(*Ways.of(@receiver).to_a.reverse) if @name == :!

        ask(Message.new(@name, @arguments, @block&.value, !@block.nil?))
      end

      def ask(message)
        case @receiver
        when Copy then Copies.of(@receiver, message)
        when Known then @receiver.length ? Operations.new(@reading, @frame, @receiver, message).value : of_object
        else Arithmetic.new(@frame, @receiver, @name, @arguments[0]).value
        end
      end

      def of_object
        case @name
        when :new then :empty if @arguments.none? { _1 in Copy | Known }
        when :class then @reading.known(Peek.class_of(@receiver.object))
        when :==, :!=, :nil? then identical
        when :tap, :itself, :freeze then @receiver
        else setting if @receiver.object
        end
      end

      def identical
        return @reading.known(nil.equal?(@receiver.object)) if @name == :nil?
        return unless (@receiver.object in Symbol | nil) && (@arguments[0] in Known)

        Ways.fixed((@receiver == @arguments[0]) == (@name == :==))
      end

      # What is asked of a known object with no input is the same each time, though it cannot be read.
      def setting
        Sum.term(:setting) if (@receiver in Known) && SETTINGS.match?(@name) && @arguments.all?(Known)
      end

      # A block may not run if it is kept for later, or is for each of a number or a choice of entries.
      def run_block(is_called)
        @block = @frame.block(@call.block) if @call.block
        return unless @block

        guard = is_called ? guard_of_each : @frame.choice.yes
        @frame.adopt(@block.effects, guard || Ways::ALWAYS, repeats: LOOPS.match?(@name) || Operations.chooses?(@name))
      end

      def guard_of_each
        return Arithmetic.positive(@frame, @receiver) if @name == :times

        @receiver.guard if @receiver in Copy
      end
    end
  end
end
