# frozen_string_literal: true

module HeapScope
  module Bounds
    # The program's code, each piece of which is decoded once.
    class Library
      # A method with its UnboundMethod, or a Proc with its Closure. `period` is the seconds between a timer's runs.
      Entry = Struct.new(:code, :receiver, :definition, :closure, :period)

      # Of a class with more methods, those of its nearest ancestors are read.
      MAX_METHODS = 600
      MAX_PROCS = 200
      # Their methods are known by name, though they are written in Ruby.
      COLLECTIONS = /\A(Set|Enumerable|Concurrent::(Map|Collection::.*))\z/
      SETUP = /\Ainitialize(_|\z)|\Amarshal_load\z/

      # `seconds` limits this thread's CPU time for all that is read through it.
      def initialize(seconds = Float::INFINITY)
        @deadline = cpu_time + seconds
        @codes = {}.compare_by_identity
        @methods = {}.compare_by_identity
        @nestings = {}.compare_by_identity
        @written = {}
        @positions = {}
        @blocks = {}
      end

      def seconds_left = @deadline - cpu_time
      def late? = @deadline.finite? && seconds_left.negative?
      def allow(seconds) = @deadline = cpu_time + seconds

      # The library that these files are of, "" if one of them is the app's, and nil for no files.
      def whose(files) = (LibraryPaths.library_of(files, @prefixes ||= LibraryPaths.prefixes) if files.any?)

      def shorten(place) = (@short ||= LibraryPaths.shortener)[Format.utf8(place)]
      def other_threads = @other_threads ||= OtherThreads.new(self)

      # Nil for a method that is known by its name.
      def method_code(method) = (code_of(method) unless COLLECTIONS.match?(Peek.name_of(method.owner)))

      # Whether the code has one of these names, or a method that it reaches by `super` has.
      def names?(code, method, wanted)
        return true if wanted.any? { code.names.key?(_1) }

        above = method&.super_method if code.names.key?(:invokesuper)
        code = method_code(above) if above
        above && code ? names?(code, above, wanted) : false
      end

      # The module, and those that its name is under, innermost first.
      def nesting(mod)
        @nestings[mod] ||= begin
          names = Peek.name_of(mod).to_s.split("::")
          [mod, *(names.size - 1).downto(1).filter_map { Peek.named(names.first(_1).join("::")) }]
        end
      end

      # An object's methods, but for those that every object has.
      def methods_of(receiver)
        mod = receiver.behaviour
        @methods[mod] ||= begin
          common = Peek.ancestors((receiver in Known) && (receiver.object in Module) ? Class : Object).map(&:__id__)
          own = Peek.ancestors(mod).reject { common.include?(_1.__id__) }
          with_code(unbound(mod, own.flat_map { Peek.own_methods(_1) }))
        end
        @methods[mod].map { |method, code| Entry.new(code, receiver, method) }
      end

      # The Procs and the timers' tasks that an object has in its variables.
      def tasks_of(reading, object)
        Peek.variables(object).filter_map do |name|
          value = Peek.variable(object, name)
          next block(reading, value) if value in Proc
          next unless Peek.a?(value, "Concurrent::TimerTask") && running?(value)

          block(reading, task_of(value))&.tap { _1.period = Peek.variable(value, :@execution_interval) }
        end
      end

      # The methods and the live Procs that are written in these files. A method must have one of any `wanted` names.
      def written_in(reading, files, wanted = nil)
        methods = files.flat_map { wanted ? methods_naming(_1, wanted) : methods_in(_1) }.map do |owner, method, code|
          Entry.new(code, (owner in Known) ? reading.known(owner.object) : owner, method)
        end
        methods + procs_in(files).filter_map { block(reading, _1.first) }
      end

      # The live Procs whose code has one of these frames.
      def around(frames)
        by_file = frames.uniq { [_1.path, _1.lineno] }.group_by(&:path)
        near = procs.select { |_, file, line| by_file[file]&.any? { _1.lineno >= line } }
        near.filter_map { |block, file| block if code_of(block)&.among?(by_file[file]) }
      end

      def block(reading, block)
        code = code_of(block) if block in Proc
        closure = Closure.of(block) if code
        Entry.new(code, reading.known(closure.receiver), nil, closure) if closure
      end

      # Each live Proc that is written in Ruby, with its file and line.
      def procs
        @procs ||= ObjectSpace.each_object(Proc).filter_map { Peek.call(Proc, :source_location, _1)&.unshift(_1) }
      end

      private

      def code_of(callable)
        sequence = RubyVM::InstructionSequence.of(callable) or return
        @codes.fetch(sequence) { @codes[sequence] = Code.of(sequence) }
      end

      def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      def unbound(mod, names) = names.uniq.grep_v(SETUP).filter_map { Peek.method_of(mod, _1) }

      def with_code(methods)
        methods.first(MAX_METHODS).filter_map do |method|
          raise Reading::Exhausted if late?

          method_code(method)&.then { [method, _1] }
        end
      end

      # Its variable for the task's wrapper has had two names.
      def task_of(timer) = %i[@task @executor].map { Peek.variable(Peek.variable(timer, _1), :@task) }.grep(Proc).first

      def running?(timer)
        flag = Peek.variable(timer, :@running)
        Peek.variables(flag).include?(:@value) ? Peek.variable(flag, :@value) : true
      end

      def procs_in(files) = @blocks[files] ||= procs.select { |_, file| files.include?(file) }.first(MAX_PROCS)
      def methods_in(file) = @written[file] ||= modules_in(file).flat_map { module_methods(_1, file) }

      # One that calls `super` may have them there.
      def methods_naming(file, wanted)
        positions = @positions[file] ||= methods_in(file).each_with_index.with_object({}) do |((*, code), at), known|
          code.names.each_key { (known[_1] ||= []) << at }
        end
        positions.values_at(:invokesuper, *wanted).compact.flatten.uniq.sort.map { methods_in(file)[_1] }
      end

      def modules_in(file)
        @homes ||= ObjectSpace.each_object(Module).group_by { home_of(_1) }
        [Object, *@homes[file]]
      end

      def home_of(mod)
        name = Peek.name_of(mod)
        return if name.nil? || name.start_with?("#<")

        outer, _, last = name.rpartition("::")
        outer = Peek.named(outer)
        Peek.call(Module, :const_source_location, outer, last, false)&.first if outer && Peek.constant?(outer, last)
      end

      def module_methods(mod, file)
        [Known.new(mod), Instance.new(mod)].flat_map do |receiver|
          owner = receiver.behaviour
          found = unbound(owner, Peek.own_methods(owner)).select { _1.source_location&.first == file }
          with_code(found).map { [receiver, *_1] }
        end
      end
    end
  end
end
