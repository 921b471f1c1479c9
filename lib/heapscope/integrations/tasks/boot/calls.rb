# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # Finds the libraries whose code runs, on any thread. Ruby does not say where a method in C comes from, and
      # an extension may add one to String, so each is put down to what was being loaded when it was defined.
      class Calls
        METHOD = Module.instance_method(:instance_method)
        NAME = Module.instance_method(:name)
        # What a name such as "(eval)" starts with, which is no file's.
        EVALUATED = "("

        def initialize
          @definers = {}.compare_by_identity
        end

        def note_method(mod, name, feature)
          return unless feature && (source(mod, name) || EVALUATED).start_with?(EVALUATED)

          (@definers[mod] ||= {})[name] = feature
        end

        # Their names. To be loaded by the block is to run too.
        def libraries_in(&)
          before = $LOADED_FEATURES.dup
          files, methods = trace(&)
          loaded = $LOADED_FEATURES - before
          names = Names.new
          sources = methods.flat_map { |mod, ids| [home(mod), *ids.keys.map { source(mod, _1) }] }
          features = methods.flat_map { |mod, ids| @definers.fetch(mod, {}).values_at(*ids.keys) }
          libraries = names.of_files(files + sources + loaded).values | names.of_features(features).values
          libraries.compact
        end

        private

        # The files of the Ruby code that ran, and by their modules the methods that have none, such as those in C,
        # attribute readers and evaluated code.
        def trace(&)
          files = Hash.new { |known, path| known[path] = path.start_with?(EVALUATED) }.compare_by_identity
          methods = {}.compare_by_identity
          trace = TracePoint.new(:call, :b_call, :c_call) do |point|
            next unless point.event == :c_call || files[point.path]

            (methods[point.defined_class] ||= {})[point.method_id] = true if point.defined_class
          end
          trace.enable(target_thread: nil, &)
          [files.keys, methods]
        end

        def source(mod, name)
          METHOD.bind_call(mod, name).source_location&.first
        rescue NameError
          nil # It has been removed, or is a refinement's.
        end

        # The file that defined the module, for a method that was added unseen.
        def home(mod)
          name = NAME.bind_call(mod)
          Object.const_source_location(name)&.first if name
        rescue NameError
          nil # Its name is no constant's.
        end
      end
    end
  end
end
