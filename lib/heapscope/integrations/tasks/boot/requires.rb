# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # Tells a listener of each `require`, even one that has nothing left to load, and of each new method. Its hooks
      # cannot be taken out, so it is only for a FreshProcess.
      #
      # They stand in front of RubyGems', Bootsnap's and Zeitwerk's, so their caller is whoever wants the file.
      module Requires
        # For Object. Gems rename Kernel's methods, which goes round in circles if a module is prepended to that.
        module ObjectHooks
          private

          def require(feature) = Requires.pass(feature, caller_locations(1, 1).first) { super }

          def singleton_method_added(name)
            super
            Requires.added(Requires::SINGLETON_CLASS.bind_call(self), name)
          end
        end

        # For Module.
        module ModuleHooks
          private

          def method_added(name)
            super
            Requires.added(self, name)
          end
        end

        SINGLETON_CLASS = Kernel.instance_method(:singleton_class)
        REQUIRE = /\A(?:Kernel[#.])?require\z/
        STACK = :heapscope_requires

        class << self
          # The listener has `around(feature, from) { }` and `added(mod, name)`. Gives the block's value.
          def watch(listener)
            @listener = listener
            wrap_kernel
            Object.prepend(ObjectHooks)
            Module.prepend(ModuleHooks)
            yield
          ensure
            @listener = nil
          end

          # The innermost feature that this fiber is loading.
          def loading = Thread.current[STACK]&.last

          # One call may come through several hooks.
          def pass(feature, location, &load)
            listener = @listener
            return yield if listener.nil? || loading == (name = -File.path(feature))

            listener.around(name, asker(location)) { within(name, &load) }
          end

          def added(mod, name)
            name == :require && Kernel.singleton_class.equal?(mod) ? wrap_kernel : @listener&.added(mod, name)
          end

          private

          # An extension that asks as it loads has no frame, and so seems to be the `require` that loads it.
          def asker(location)
            loading && REQUIRE.match?(location&.label) ? $LOAD_PATH.resolve_feature_path(loading)&.last : location&.path
          end

          def within(name)
            (stack = Thread.current[STACK] ||= []).push(name)
            yield
          ensure
            stack.pop
          end

          # Bundler calls `Kernel.require`. It also replaces that, so each new one is wrapped again.
          def wrap_kernel
            return if @wrapping

            @wrapping = true
            inner = Kernel.method(:require)
            Kernel.singleton_class.remove_method(:require)
            Kernel.define_singleton_method(:require) do |feature|
              Requires.pass(feature, caller_locations(1, 1).first) { inner.call(feature) }
            end
            @wrapping = false
          end
        end
      end
    end
  end
end
