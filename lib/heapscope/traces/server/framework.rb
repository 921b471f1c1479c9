# frozen_string_literal: true

module HeapScope
  module Tracing
    # Gets around a method of one of Rails' base classes, now or when it loads. Unlike a subscription to Rails' events,
    # that takes no lock, so it is safe while other threads serve requests.
    module Framework
      # `hook` is the base class's name for `on_load`, and `wrapper` has the method `name`.
      #
      # A gem that later wraps a prepended method by an alias calls itself for ever. So the module is prepended only
      # where such a wrapper is there already, and would hide an included method.
      def self.wrap(hook, name, wrapper)
        ::ActiveSupport.on_load(hook) do
          method_defined?(name, false) || private_method_defined?(name, false) ? prepend(wrapper) : include(wrapper)
        end
      end
    end
  end
end
