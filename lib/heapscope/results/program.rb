# frozen_string_literal: true

module HeapScope
  # Answers the core's questions about the user's settings, and about the program if it is this process.
  class Program
    TRANSACTIONS = "ActiveRecord::ConnectionAdapters::TransactionManager"
    # A constant that one of these defined, or promised, is the app's.
    LOADERS = %r{/(zeitwerk|bootsnap)[/-]|/active_support/dependencies}
    VARIABLE = Kernel.instance_method(:instance_variable_get)

    def initialize(config, here:)
      @config = config
      @chosen = config.dup.tap { |copy| copy.apply_noise_defaults = false }
      @here = here
      @libraries = {}
    end

    def ignores?(name) = @chosen.ignore_class?(name)
    def noise?(name) = @config.apply_noise_defaults && Noise.noisy?(name)
    def shorten(site) = LibraryPaths.shorten(site)

    # An instance whose bound is no number has none.
    def bound(class_name, reader)
      values = instances(class_name) do |object, type|
        reader.start_with?("@") ? VARIABLE.bind_call(object, reader) : type.instance_method(reader).bind_call(object)
      end
      values.map { |value| (value in Integer | Float) ? value.to_f : Float::INFINITY }.max
    end

    # Rails and DatabaseCleaner open a test's transaction so that the app's own do not join it.
    def in_fixture?
      open = instances(TRANSACTIONS) { |manager| VARIABLE.bind_call(manager, :@stack) }.compact.flatten(1)
      open.any? && open.none? { |transaction| VARIABLE.bind_call(transaction, :@joinable) }
    end

    # "" for the app, and nil if it is not known.
    def library_of(name) = (@libraries[name] ||= library(files_of(name)) if @here)

    private

    def instances(name)
      type = constant(name) if @here
      (type in Class) ? ObjectSpace.each_object(type).map { |object| yield object, type } : []
    end

    # It triggers no autoload.
    def constant(name)
      name.split("::").reduce(Object) do |outer, inner|
        break unless (outer in Module) && inner.match?(/\A[[:upper:]][[:word:]]*\z/)
        break if !reflect(outer, :const_defined?, inner, false) || reflect(outer, :autoload?, inner, false)

        reflect(outer, :const_get, inner, false)
      end
    end

    # Where a constant is defined. For a class that is written in C or was autoloaded, where its methods are.
    def files_of(name)
      object = constant(name)
      outer, _, last = name.rpartition("::")
      place = reflect(constant(outer), :const_source_location, last, false) unless nil.equal?(object)
      files = place.to_a.grep(/\.rb\z/).grep_v(LOADERS)
      is_rubys = place == [] && outer.empty?
      files.empty? && (object in Module) && !is_rubys ? method_files(object) : files
    end

    def method_files(mod)
      [mod, Kernel.instance_method(:singleton_class).bind_call(mod)].flat_map do |owner|
        reflect(owner, :instance_methods, false).map { reflect(owner, :instance_method, _1).source_location&.first }
      end.compact.uniq
    end

    def library(files)
      prefixes = @prefixes ||= LibraryPaths.prefixes
      return "" if files.empty? || !files.all? { |file| file.start_with?(*prefixes) }

      files.map { |file| shorten(file).delete_prefix("ruby/")[%r{[^/]+?(?=-\d|[/.])}] }.tally.max_by(&:last).first
    end

    def reflect(mod, name, *arguments) = Module.instance_method(name).bind_call(mod, *arguments)
  end
  private_constant :Program
end
