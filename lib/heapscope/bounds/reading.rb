# frozen_string_literal: true

module HeapScope
  module Bounds
    # One reading of the code around one collection. It has what its Frames share.
    class Reading
      # The reading took too long, and proves nothing.
      class Exhausted < StandardError; end

      # Each instruction is a step, and so is each effect that a caller takes over.
      MAX_STEPS = 100_000
      STEPS_UNTIMED = 64
      MAX_DEPTH = 12
      # A call on any other object is followed only as far as a reader of a setting goes.
      SETTING_DEPTH = 4
      SETTING_INSTRUCTIONS = 80

      # The collection, and the methods that were followed from another.
      attr_reader :target, :called

      # `objects` lead from an owner down to the collection.
      def initialize(library, objects)
        @library = library
        @known = {}.compare_by_identity
        @chain = objects.map { known(_1) }
        @target = @chain.last
        @outcomes = {}
        @called = {}
        @conditions = {}
        @depth = @away = @spent = 0
      end

      def known(object) = @known[object] ||= Known.new(object)
      def met?(object) = @known.key?(object)
      def nesting(mod) = @library.nesting(mod)
      def on_chain?(value) = @chain.include?(value)
      def below(value) = @chain.index(value)&.then { @chain[_1 + 1] }
      def code_of(method) = @library.method_code(method)

      def condition(*parts) = @conditions[parts] ||= Condition.new(*parts)

      def spend(steps = 1)
        raise Exhausted if (@spent += steps) > MAX_STEPS || ((@spent % STEPS_UNTIMED) < steps && @library.late?)
      end

      def wrap(object)
        return Sum.number(object) if object in Integer | Float

        seconds = Peek.variable(object, :@value) if Peek.class_name(object) == "ActiveSupport::Duration"
        (seconds in Integer | Float) ? Sum.number(seconds) : known(object)
      end

      def literal(object)
        case object
        when Range then Span.new(literal(object.begin), literal(object.end))
        when Array, Hash, String then object.empty? ? :empty : known(object)
        else wrap(object)
        end
      end

      # `owner` is a Known or a Closure.
      def variable(owner, name)
        return unless owner in Known | Closure

        value = wrap(content(owner, name))
        (value in Sum) ? Sum.term(Variable.new(owner, name, value.constant)) : value
      end

      def assign(frame, owner, name, value)
        old = variable(owner, name)
        return frame.note(:write, old.terms.keys.first, value) if old in Sum
        return unless (old in Known) && (on_chain?(old) || old.length)

        Copies.replace(frame, on_chain?(old) ? target : old, value)
      end

      # The Outcome of a method or Proc that the program may call with any arguments.
      def enter(entry)
        @entered = entry.receiver
        return follow(entry.definition, entry.code, entry.receiver, []) if entry.definition

        Frame.new(self, entry.code, Scope.new(self, entry.code, entry.receiver, closure: entry.closure)).run
      end

      # The Outcome of a call, or nil if it is not followed.
      def call(method, code, receiver, arguments)
        near = receiver == @entered || [receiver, *arguments].any? { on_chain?(_1) }
        return unless @depth < MAX_DEPTH && (near || may_be_setting?(code))

        @called[code] = true
        near ? follow(method, code, receiver, arguments) : away { follow(method, code, receiver, arguments) }
      end

      private

      # What other objects do to their own state is left out.
      def away
        @away += 1
        outcome = yield
        @away -= 1
        Frame::Outcome.new(outcome.value, outcome.effects.select { _1.subject.nil? || _1.subject == target })
      end

      def may_be_setting?(code) = @away < SETTING_DEPTH && code.instructions.size <= SETTING_INSTRUCTIONS

      # A method that calls itself finds an empty Outcome.
      def follow(definition, code, receiver, arguments)
        @outcomes.fetch(key = [code, receiver, arguments.any? ? arguments : arguments.size]) do
          @outcomes[key] = Frame::Outcome.new(nil, [])
          @depth += 1
          @outcomes[key] = Frame.new(self, code, Scope.new(self, code, receiver, definition:)).run(arguments)
          @outcomes[key].tap { @depth -= 1 }
        end
      end

      def content(owner, name)
        return owner.local(name) if owner in Closure

        case name
        when /\A@@/ then Peek.class_variable(owner.object, name)
        when /\A@/ then Peek.variable(owner.object, name)
        when /\A\$/ then Native.global(name.name)
        else Peek.members(owner.object)[name]
        end
      end
    end
  end
end
