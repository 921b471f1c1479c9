# frozen_string_literal: true

module HeapScope
  # Answers the core's questions about the user's settings, and about the program if it is this process. It runs none
  # of the program's code, and reads no constant, which could autoload or warn.
  class Program
    TRANSACTIONS = "ActiveRecord::ConnectionAdapters::TransactionManager"
    # A constant that one of these defined is the app's.
    LOADERS = %r{/(zeitwerk|bootsnap)[/-]|/active_support/dependencies}

    # `unbounded` is a Hash that the judgements of one run share, to note the places whose code has no bound.
    def initialize(config, here:, unbounded: {})
      @config = config
      @unbounded = unbounded
      @chosen = config.dup.tap { |copy| copy.apply_noise_defaults = false }
      @here = here
      @libraries = {}
    end

    def ignores?(name) = @chosen.ignore_class?(name)
    def noise?(name) = @config.apply_noise_defaults && Noise.noisy?(name)
    def shorten(site) = (@short ||= LibraryPaths.shortener)[site]
    def own?(site) = shorten(site).match?(%r{\Aheapscope-\d[^/]*/lib/heapscope/})

    # What the code says of the collections at a holder's place. A capture of another process has its own readings.
    # A place is noted by a number, so that the run keeps no object for it.
    def readings(place, files)
      return [] if !@here || @unbounded[key = [place[:steps], files].hash]

      Bounds::Reader.at(place, files, code).tap { |found| @unbounded[key] = found.none? { _1[:cap] } }
    end

    # Whose code writes a holder's variable, the lines that store in it, and what its entries have in common.
    def variable_use(place, files) = (Bounds::Writers.at(place, files, code) if @here)

    # Rails and DatabaseCleaner open a test's transaction so that the app's own do not join it.
    def in_fixture?
      open = instances(TRANSACTIONS).flat_map { |manager| variable(manager, :@stack) || [] }
      open.any? && open.none? { |transaction| variable(transaction, :@joinable) }
    end

    # "" for the app, and nil if it is not known.
    def library_of(name) = (@libraries[name] ||= library(files_of(name).map { Format.utf8(_1) }) if @here)

    # The "file:line" of the app's own constant that a path starts with, or nil.
    def definition_of(path)
      outer, _, last = path[/\A[[:upper:]][[:word:]:]*/].to_s.rpartition("::")
      file, line = place_of(modules[outer.empty? ? "Object" : outer], last)
      "#{shorten(file)}:#{line}" if line&.positive? && library([Format.utf8(file)]) == ""
    end

    private

    def call(owner, name, object, *arguments) = owner.instance_method(name).bind_call(object, *arguments)
    def variable(object, name) = call(Kernel, :instance_variable_get, object, name)
    def modules = @modules ||= ObjectSpace.each_object(Module).to_h { |mod| [Format.module_name(mod), mod] }
    def instances(name) = @here && (modules[name] in Class) ? ObjectSpace.each_object(modules[name]).to_a : []

    # Where a constant is defined. For a class that is written in C or was autoloaded, where its methods are.
    def files_of(name)
      outer, _, last = name.rpartition("::")
      place = place_of(modules[outer.empty? ? "Object" : outer], last)
      files = place.to_a.grep(String).select { |file| file.b.end_with?(".rb") && !file.b.match?(LOADERS) }
      is_rubys = place == [] && outer.empty?
      files.empty? && !is_rubys ? method_files(modules[name]) : files
    end

    def place_of(mod, name)
      call(Module, :const_source_location, mod, name, false) if mod in Module
    rescue NameError
      nil # A class with no name has no constant.
    end

    def method_files(mod)
      owners = (mod in Module) ? [mod, call(Kernel, :singleton_class, mod)] : []
      owners.flat_map { |owner| call(Module, :instance_methods, owner, false).filter_map { file_of(owner, _1) } }.uniq
    end

    def file_of(mod, name)
      call(Module, :instance_method, mod, name).source_location&.first
    rescue NameError
      nil # A module can list a method whose visibility alone is its own.
    end

    def library(files) = code.whose(files) || ""
    def code = @code ||= Bounds::Library.new
  end
  private_constant :Program
end
