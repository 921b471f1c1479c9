# frozen_string_literal: true

module HeapScope
  module Bounds
    # What a Frame's names mean: its `self`, its locals, and its constants.
    class Scope
      # `definition` is the UnboundMethod that the code is part of, and `closure` the Closure if it is a Proc's.
      attr_reader :receiver, :definition

      def initialize(reading, code, receiver, definition: nil, closure: nil, outer: nil)
        @reading = reading
        @code = code
        @receiver = receiver
        @definition = definition
        @closure = closure
        @outer = outer
        @locals = {}
      end

      def inner(code) = Scope.new(@reading, code, receiver, definition:, closure: @closure, outer: self)

      def get(slot, level, index)
        return at(level).locals[slot] if at(level)

        @closure&.then { |closure| @reading.variable(closure, closure.name_at(@code, index)) }
      end

      # Branches share their locals, so one that is given two values has neither.
      def set(slot, level, value)
        locals = at(level).locals
        locals[slot] = locals.fetch(slot, value) == value ? value : nil
      end

      def assign(frame, slot, level, value, index)
        return set(slot, level, value) if at(level)

        @reading.assign(frame, @closure, @closure.name_at(@code, index), value) if @closure
      end

      # The object that has a variable of this name.
      def holder_of(name)
        return @reading.known(Object) if name.start_with?("$")

        name.start_with?("@@") ? nesting.first&.then { @reading.known(_1) } : receiver
      end

      def constant_path(names)
        start = @reading.known(names.first == :"" ? Object : nil)
        (names - [:""]).reduce(start) { |outer, name| constant(outer, name) }
      end

      # `outer` is a Known nil for a constant that is written with no `::`.
      def constant(outer, name)
        return unless (outer in Known) && (outer.object in Module | nil)

        places = outer.object ? Peek.ancestors(outer.object) : lexical_places
        place = places.find { Peek.constant?(_1, name) }
        @reading.wrap(Peek.constant(place, name)) if place
      end

      protected

      attr_reader :locals

      def at(level) = level.zero? ? self : @outer&.at(level - 1)

      private

      def lexical_places = nesting + nesting.first(1).flat_map { Peek.ancestors(_1) } + [Object]

      # Ruby does not tell which modules code was written in, but its module's name nearly always does.
      def nesting = @reading.nesting(home)

      def home
        owner = definition&.owner
        return owner if owner && !Peek.call(Module, :singleton_class?, owner)
        return Object unless receiver in Known

        object = receiver.object
        (object in Module) ? attached(object, owner) : Peek.class_of(object)
      end

      # A class method may be inherited.
      def attached(mod, singleton)
        Peek.ancestors(mod).grep(Class).find { Peek.same?(Peek.behaviour(_1), singleton) } || mod
      end
    end
  end
end
