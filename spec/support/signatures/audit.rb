# frozen_string_literal: true

require_relative "type_check"
require_relative "parameters"

module Signatures
  # Compares what sig/ declares with what lib/ defines, without calling any of it. Run as a program, it loads the whole
  # gem, prints each difference, and fails if there is one.
  class Audit
    SURFACE = File.join(ROOT, "spec/fixtures/documented.txt")

    def initialize(declarations)
      @declarations = declarations
      @declared = declarations.signatures.to_h { |signature| [signature.to_s, signature] }
      @types = TypeCheck.new(declarations)
      @surface = File.readlines(SURFACE, chomp: true)
    end

    def problems
      [*@declarations.modules.map { |name, parts| module_problem(name, parts) },
       *@declarations.constants.map { |name, declaration| constant_problem(name, declaration) },
       *@declarations.signatures.flat_map { |signature| signature_problems(signature) },
       *own_modules.flat_map { |name, mod| undeclared_methods(name, mod) },
       *undeclared_constants.map { |name| "#{name} has no signature" }].compact
    end

    private

    def own_modules
      @own_modules ||= ObjectSpace.each_object(Module).to_h { [Module.instance_method(:name).bind_call(_1), _1] }
                                  .select { |name, _| name&.match?(/\AHeapScope\b/) }.sort.to_h
    end

    def module_problem(name, parts)
      place = Signatures.place(parts.first.location)
      mod = own_modules[name] or return "#{place}: #{name} does not exist"
      declared = parts.grep(RBS::AST::Declarations::Class).filter_map(&:super_class).first
      parent = declared ? Signatures.constant(declared.name) : Object
      "#{place}: #{name} descends from #{mod.superclass}, not #{parent}" if mod.is_a?(Class) && !child?(mod, parent)
    end

    # A signature may pass over another library's class, for which there is none.
    def child?(klass, parent) = klass.superclass == parent || (klass < parent && !own_modules[klass.superclass.name])

    def constant_problem(name, declaration)
      problem = @types.mismatch(Signatures.constant(name), declaration.type, name)
      problem ||= "#{name} is public, so it may not be untyped" if @surface.include?(name) && untyped?(declaration.type)
      "#{Signatures.place(declaration.location)}: #{problem}" if problem
    rescue NameError
      "#{Signatures.place(declaration.location)}: #{name} does not exist"
    end

    def signature_problems(signature)
      method = signature.implementation
      problems = method ? [*Parameters.new(method).problems(signature.overloads), misplaced(signature, method)] : []
      problems << "the method does not exist" unless method
      if @surface.include?(signature.to_s) && signature.overloads.any? { |type| untyped?(type) }
        problems << "the method is public, so no part of it may be untyped"
      end
      problems.compact.map { |problem| "#{signature.place}: #{signature}: #{problem}" }
    end

    def misplaced(signature, method)
      home = home(method) if method.owner == signature.owner
      "its signature belongs in #{home}" if home && !signature.place.start_with?("#{home}:")
    end

    # Nil for the members of a Struct, whose file Ruby does not give.
    def home(method)
      file, = method.source_location
      return "sig/heapscope/native.rbs" if !file && method.owner.to_s.include?("HeapScope::Native")

      "#{file.sub("#{ROOT}/lib/", "sig/")}s" if file&.start_with?("#{ROOT}/lib/")
    end

    def untyped?(type, seen = [])
      return type.is_a?(RBS::Types::Bases::Any) || type.each_type.any? { untyped?(_1, seen) } unless alias?(type)

      !seen.include?(type.name) && untyped?(@declarations.aliases.fetch(type.name), [*seen, type.name])
    end

    def alias?(type) = type.is_a?(RBS::Types::Alias)

    def undeclared_constants
      (own_modules.keys | @surface.grep(/\AHeapScope(::\w+)+\z/)) - @declarations.modules.keys -
        @declarations.constants.keys
    end

    def undeclared_methods(name, mod)
      { "#{name}#" => mod, "#{name}." => mod.singleton_class }.flat_map do |prefix, owner|
        offered(owner).reject { |method| @declared.key?("#{prefix}#{method.name}") }.map do |method|
          "#{prefix}#{method.name} has no signature#{home(method)&.then { |file| " in #{file}" }}"
        end
      end
    end

    # The public methods, and an `initialize` that takes arguments.
    def offered(owner)
      names = owner.public_instance_methods(false) + (owner.private_instance_methods(false) & [:initialize])
      names.sort.map { owner.instance_method(_1) }.select do |method|
        method.name == :initialize ? method.parameters.any? : home(method) || struct_reader?(owner, method.name)
      end
    end

    def struct_reader?(owner, name) = owner < Struct && owner.members.include?(name)
  end
end

if $PROGRAM_NAME == __FILE__
  %w[logger rspec/core heapscope heapscope/cli].each { |feature| require feature }
  Signatures.library_files.each { |file| require file }
  problems = Signatures::Audit.new(Signatures::Declarations.new).problems
  abort ["sig/ and lib/ differ:", *problems].join("\n  ") if problems.any?
  puts "sig/ and lib/ have the same classes, methods and parameters."
end
