# frozen_string_literal: true

module HeapScope
  module Bounds
    # The objects from an owner down to a collection. `names[i]` leads from `objects[i]` to the next one: it is a
    # variable, a constant, a member, or ELEMENT.
    class Chain
      ELEMENT = :[]
      # A cache's own class, the object that has the cache, and the one that has that.
      MAX_OWNERS = 3
      # How many objects at each step of a path are looked into.
      MAX_WIDTH = 2000

      attr_reader :objects, :names

      # The live collections on a holder's path. Each step is the core's `{via:, name:, class:}`.
      def self.along(steps, library)
        start = steps.rindex { !%w[ivar class_variable constant member element].include?(_1[:via]) } || 0
        (start...steps.size).each do |index|
          chains = steps.drop(index + 1).reduce(starts(steps[index], library)) do |found, step|
            found.lazy.flat_map { _1.down(step) }.first(MAX_WIDTH)
          end
          return chains.select(&:length) if chains.any?
        end
        []
      end

      def self.starts(step, library)
        name = step[:name].to_sym
        case step
        in { via: "global" } then [new([Object, Native.global(name.name)], [name])]
        in { via: "fiber_local" | "thread_variable" => via } then of_threads(via, name)
        in { via: "local" } then captured(name, library).select { _1.class_name == step[:class] }
        in { module: String => mod } then [Peek.named(mod)].compact.map { new([_1], []) }
        else instances(step[:class])
        end
      end

      # Ruby's own collections are too many to tell which is meant.
      def self.instances(name)
        klass = Peek.named(name) unless %w[Array Hash String Object].include?(name)
        (klass in Class) ? ObjectSpace.each_object(klass).first(MAX_WIDTH).map { new([_1], []) } : []
      end

      def self.of_threads(via, name)
        reader = via == "fiber_local" ? :[] : :thread_variable_get
        Thread.list.filter_map { Peek.call(Thread, reader, _1, name) }.map { new([_1], []) }
      end

      def self.captured(name, library)
        found = library.procs.filter_map do |block, file|
          value = Closure.of(block)&.local(name) if file
          new([block, value], [name]) if value
        end
        found.each_with_object({}.compare_by_identity) { |chain, unique| unique[chain.objects.last] ||= chain }.values
      end
      private_class_method :starts, :instances, :of_threads, :captured

      def initialize(objects, names)
        @objects = objects
        @names = names
      end

      def length = @length ||= Peek.length(objects.last)
      def class_name = Peek.class_name(objects.last)

      def down(step)
        name = step[:via] == "element" ? ELEMENT : step[:name].to_sym
        found = children(step[:via], name).map { Chain.new([*objects, _1], [*names, name]) }
        step[:class].start_with?("(") ? found : found.select { _1.class_name == step[:class] }
      end

      # The positions of the collection's owners, nearest first. Plain collections on the way are not counted.
      def owners
        positions = (objects.size - 2).downto(0)
        positions.reject { names[_1] == ELEMENT && Peek.variables(objects[_1]).empty? }.first(MAX_OWNERS)
      end

      private

      def children(via, name)
        object = objects.last
        case via
        when "element" then Peek.elements(object)
        when "member" then [Peek.members(object)[name]]
        when "ivar" then name.match?(/\A@[[:word:]]+\z/) ? [Peek.variable(object, name)] : []
        else (object in Module) ? [module_child(object, name)] : []
        end
      end

      def module_child(mod, name)
        name.match?(/\A@@[[:word:]]+\z/) ? Peek.class_variable(mod, name) : Peek.constant(mod, name)
      end
    end
  end
end
