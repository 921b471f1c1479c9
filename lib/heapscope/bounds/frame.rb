# frozen_string_literal: true

module HeapScope
  module Bounds
    # Follows every branch of one method or block, and notes what it does under which conditions. It runs nothing.
    class Frame
      State = Struct.new(:stack, :guard)
      Outcome = Struct.new(:value, :effects)

      # A loop's values settle within this many rounds, or are not worth more.
      MAX_VISITS = 3

      attr_reader :scope

      def initialize(reading, code, scope)
        @reading = reading
        @code = code
        @scope = scope
        @effects = {}
        @states = {}
        @choices = {}
        @visits = Hash.new(0)
        @pending = []
      end

      def run(arguments = [])
        count, start = @code.entrance(arguments.size)
        arguments.first(count).each_with_index { |value, position| scope.set(@code.slot(position), 0, value) }
        reach(start, State.new([], Ways::ALWAYS))
        step(@pending.delete(@pending.min)) until @pending.empty?
        outcome
      end

      def site = "#{@code.file}:#{@instruction.line}"

      def condition(sum, operator) = @reading.condition(sum, operator, (site unless operator == :key?))

      def filled(collection) = condition(Sum.term(collection), :>).to_test

      def note(kind, subject, value = nil, guard = Ways::ALWAYS)
        is_wanted = subject == @reading.target || (kind in :store | :write | :wait | :deadline)
        adopt([Effect.new(kind, subject, value, guard, site, false)]) if is_wanted
        nil
      end

      # Takes over the effects of a method or block that the current instruction calls.
      def adopt(effects, guard = Ways::ALWAYS, repeats: false)
        return if effects.empty?

        @reading.spend(effects.size)
        outer = Ways.both(@guard, guard)
        repeats ||= @code.in_loop?(@index)
        (@effects[@index] ||= []).concat(effects.map { _1.under(outer, repeats) })
      end

      def block(code) = Frame.new(@reading, code, scope.inner(code)).run
      def halt = @stack = nil
      def choice = @choices[@index] ||= Condition.new(nil, @code.in_loop?(@index) ? :loop : :unknown).to_test

      private

      def outcome
        summaries = Hash.new { |known, guard| known[guard] = Ways.summary(guard) }
        effects = @effects.values.flatten.each { _1.guard = summaries[_1.guard] }
        counts = effects.reject { _1.guard.empty? }.tally
        counts.each { |effect, count| effect.repeats ||= count > 1 && effect.kind == :store }
        Outcome.new(@result&.stack&.last, counts.keys)
      end

      def step(index)
        @reading.spend
        @effects.delete(@index = index)
        @instruction = @code.instructions[index] or return
        @stack = @states[index].stack.dup
        @guard = @states[index].guard
        flow(@instruction.name, *@instruction.operands)
        reach(index + 1, State.new(@stack, @guard)) if @stack
      end

      def reach(index, state)
        return if state.guard.empty?

        merged = merge(@states[index], state)
        return if merged == @states[index]

        @states[index] = merged
        @pending << index if !@pending.include?(index) && (@visits[index] += 1) <= MAX_VISITS
      end

      def merge(old, new)
        return new unless old

        stack = old.stack.zip(new.stack).map { |mine, theirs| Ways.join([mine, old.guard], [theirs, new.guard]) }
        State.new(stack, Ways.either(old.guard, new.guard))
      end

      def flow(name, *operands)
        case name
        when :jump then branch(operands[0], Ways::ALWAYS, Ways::NEVER)
        when :branchif then branch(operands[0], *test)
        when :branchunless, :branchnil then branch(operands[0], *test.to_a.reverse)
        when :leave then leave
        when :send, :invokesuper, :invokeblock then call(name, operands[0])
        else Stack.apply(@stack, name, operands) || write(name, operands)
        end
      end

      # The lowest bit of `flags` is for a splat.
      def expand(count, flags)
        part = filled(@reading.target) if @stack.pop == :pair
        @stack.fill(part, @stack.size, count + (flags & 1))
      end

      def leave
        @result = merge(@result, State.new([@stack.last], @guard))
        halt
      end

      # A choice that is not understood is a Condition too, or `full? || forced` would seem to hold always. Such an
      # expression keeps a copy of its left side for its value.
      def test
        known = @stack.pop.then { _1 == :pair ? filled(@reading.target) : Ways.of(_1) }
        return known unless known.all?(Ways::ALWAYS)

        @stack[-1] = choice if @code.instructions[@index - 1].name == :dup
        choice
      end

      def branch(label, taken, passed)
        reach(@code.target(label), State.new(@stack.dup, Ways.both(@guard, taken)))
        @guard = Ways.both(@guard, passed)
      end

      def call(kind, call)
        arguments = @stack.pop(call.argc).first(call.plain)
        return @stack.push(nil) if kind == :invokeblock

        calls = Calls.new(@reading, self, call, @stack.pop, arguments)
        value = kind == :send ? calls.value : calls.super_value
        @stack&.push(value)
      end

      def write(name, operands)
        case name
        when :setlocal then scope.assign(self, *operands, @stack.pop, @index)
        when :setinstancevariable, :setclassvariable, :setglobal
          @reading.assign(self, scope.holder_of(operands[0]), operands[0], @stack.pop)
        when :newarray, :newhash then @stack.push((:empty if @stack.pop(operands[0]).empty?))
        when :expandarray then expand(*operands)
        when :newrange then @stack.push(Span.new(*@stack.pop(2)))
        else read(name, *operands)
        end
      end

      # An instruction that is not known ends its path.
      def read(name, operand = nil, *rest)
        @stack << case name
                  when :literal then @reading.literal(operand)
                  when :putself then scope.receiver
                  when :getlocal then scope.get(operand, *rest, @index)
                  when :getinstancevariable, :getclassvariable, :getglobal
                    @reading.variable(scope.holder_of(operand), operand)
                  when :getconstant then scope.constant(@stack.pop(2).first, operand)
                  when :opt_getconstant_path then scope.constant_path(operand)
                  else return halt
                  end
      end
    end
  end
end
