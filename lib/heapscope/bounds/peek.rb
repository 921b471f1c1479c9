# frozen_string_literal: true

module HeapScope
  # Reads from a program's instruction sequences what keeps a collection from growing. See docs/development.md.
  module Bounds
    # Reads the program's objects through Ruby's own methods, so that none of the program's runs and nothing autoloads.
    module Peek
      DATA = (::Data if defined?(::Data.define))
      OWN = {
        Kernel => %i[class singleton_class singleton_methods instance_variables instance_variable_get],
        Module => %i[name ancestors instance_method instance_methods private_instance_methods method_defined?
                     private_method_defined? public_method_defined? const_defined? autoload? const_source_location
                     class_variable_defined? class_variable_get singleton_class?],
        Array => %i[size first], Hash => %i[size fetch values], String => %i[bytesize], Struct => %i[members []],
        Thread::Queue => %i[size], Thread::SizedQueue => %i[size max],
        Thread => %i[alive? backtrace_locations [] thread_variable_get],
        BasicObject => %i[equal?], Proc => %i[binding source_location], **(DATA ? { DATA => %i[to_h] } : {})
      }.to_h { |owner, names| [owner, names.to_h { [_1, owner.instance_method(_1)] }] }.compare_by_identity.freeze
      # Collections that keep their entries in a Hash of their own.
      WRAPPED = { "Set" => :@hash, "Concurrent::Map" => :@backend }.freeze
      # A few values of a collection stand for the rest.
      MAX_ELEMENTS = 1000

      class << self
        def call(owner, name, object, *arguments, &) = OWN[owner][name].bind_call(object, *arguments, &)
        def same?(one, other) = call(BasicObject, :equal?, one, other)
        def class_of(object) = call(Kernel, :class, object)
        def name_of(mod) = call(Module, :name, mod)
        def class_name(object) = name_of(class_of(object))
        def ancestors(mod) = call(Module, :ancestors, mod)
        def variable(object, name) = call(Kernel, :instance_variable_get, object, name)
        def variables(object) = call(Kernel, :instance_variables, object)
        def a?(object, name) = ancestors(class_of(object)).any? { name_of(_1) == name }

        # Where its methods are looked up. It gives no singleton class to an object that has none.
        def behaviour(object)
          has_own = (object in Module) || !call(Kernel, :singleton_methods, object).empty?
          has_own ? call(Kernel, :singleton_class, object) : class_of(object)
        end

        def method_of(mod, name)
          return unless call(Module, :method_defined?, mod, name) || call(Module, :private_method_defined?, mod, name)

          call(Module, :instance_method, mod, name)
        rescue NameError
          nil # A module can list a method whose visibility alone is its own.
        end

        def own_methods(mod) = %i[instance_methods private_instance_methods].flat_map { call(Module, _1, mod, false) }

        def constant?(mod, name)
          call(Module, :const_defined?, mod, name, false) && !call(Module, :autoload?, mod, name, false)
        rescue NameError
          false # It is not a constant's name.
        end

        def constant(mod, name) = (Native.constant(mod, name.to_sym) if constant?(mod, name))

        # The module with this full name, or nil.
        def named(name)
          name.split("::").reduce(Object) { |outer, last| [constant(outer, last)].grep(Module).first or break }
        end

        def class_variable(mod, name)
          call(Module, :class_variable_get, mod, name) if call(Module, :class_variable_defined?, mod, name)
        rescue RuntimeError
          nil # An ancestor has overtaken it.
        end

        # The members of a Struct or a Data, by name.
        def members(object)
          return call(DATA, :to_h, object) if DATA && (object in DATA)
          return {} unless object in Struct

          call(Struct, :members, object).to_h { [_1, call(Struct, :[], object, _1)] }
        end

        # While a block went through a Hash, another thread could add no key to it. So the values are copied.
        def elements(object)
          list = inner(object).then { (_1 in Hash) ? call(Hash, :values, _1) : _1 }
          (list in Array) ? call(Array, :first, list, MAX_ELEMENTS) : []
        end

        # Nil unless it is a collection.
        def length(object)
          case (object = inner(object))
          when String then call(String, :bytesize, object)
          when Array then call(Array, :size, object)
          when Hash then call(Hash, :size, object)
          when Thread::SizedQueue then call(Thread::SizedQueue, :size, object)
          when Thread::Queue then call(Thread::Queue, :size, object)
          else native_set_size(object)
          end
        rescue TypeError
          nil # The queue was never initialized.
        end

        # The Hash in a Set or a Concurrent::Map, or else the object itself.
        def inner(object)
          return object if object in Array | Hash | String

          name = ancestors(class_of(object)).filter_map { WRAPPED[name_of(_1)] }.first
          (name && variable(object, name)) || object
        end

        private

        # From Ruby 4.0, Set is written in C.
        def native_set_size(object)
          size = method_of(named("Set"), :size) if a?(object, "Set")
          size.bind_call(object) if size && !size.source_location
        end
      end
    end
  end
  private_constant :Bounds
end
