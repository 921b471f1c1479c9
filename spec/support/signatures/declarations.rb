# frozen_string_literal: true

require "rbs"

# Holds the signatures in sig/ against the code.
module Signatures
  ROOT = File.expand_path("../../..", __dir__)

  # Private constants are found too.
  def self.constant(name)
    name.to_s.delete_prefix("::").split("::").reduce(Object) { |scope, part| scope.const_get(part, false) }
  end

  def self.library_files = Dir[File.join(ROOT, "lib/heapscope/**/*.rb")]

  # "sig/heapscope/cli.rbs:12"
  def self.place(location) = "#{location.buffer.name.to_s.delete_prefix("#{ROOT}/")}:#{location.start_line}"

  # One method as sig/ declares it. `scope` is the name of its class or module.
  Signature = Struct.new(:scope, :singleton, :name, :overloads, :place) do
    def owner = Signatures.constant(scope).then { singleton ? _1.singleton_class : _1 }
    def to_s = "#{scope}#{singleton ? "." : "#"}#{name}"

    def implementation
      owner.instance_method(name)
    rescue NameError
      nil
    end
  end

  # What sig/ declares. It does not keep Ruby's own signatures, which would slow every walk of the heap.
  class Declarations
    Members = RBS::AST::Members

    # `modules` and `constants` have rbs's declarations by name.
    attr_reader :signatures, :modules, :constants, :aliases, :interfaces

    def initialize
      environment = load_environment
      @modules = own(environment.class_decls).transform_values { |entry| entry.decls.map(&:decl) }
      @constants = own(environment.constant_decls).transform_values(&:decl)
      @aliases = environment.alias_decls.transform_values { |entry| entry.decl.type }
      @interfaces = interface_methods(environment)
      @signatures = modules.flat_map { |scope, parts| signatures_of(scope, parts.flat_map(&:members)) }
    end

    # Drops the types' places and shares the equal ones, since each object here is in every heap that a spec walks.
    def compact!
      known = {}
      @aliases = shared(aliases, known)
      signatures.each { |signature| signature.overloads = shared(signature.overloads, known) }
      self
    end

    private

    def shared(part, known)
      copy = case part
             when Array then part.map { shared(_1, known) }
             when Hash then part.transform_values { shared(_1, known) }
             else part.class.name.start_with?("RBS::") ? with_shared_parts(part.dup, known) : part
             end
      # A keyword's name is found by its parameter's identity.
      copy.is_a?(RBS::Types::Function::Param) ? copy : known[copy] ||= copy
    end

    def with_shared_parts(node, known)
      node.instance_variables.each do |name|
        node.instance_variable_set(name, (shared(node.instance_variable_get(name), known) unless name == :@location))
      end
      node
    end

    def load_environment
      loader = RBS::EnvironmentLoader.new.tap { _1.add(path: Pathname(File.join(ROOT, "sig"))) }
      RBS::Environment.from_loader(loader).resolve_type_names
    end

    def own(table) = table.transform_keys { _1.to_s.delete_prefix("::") }.select { |name, _| name[/\AHeapScope\b/] }

    def interface_methods(environment)
      builder = RBS::DefinitionBuilder.new(env: environment)
      environment.interface_decls.keys.to_h { |name| [name, builder.build_interface(name).methods.keys] }
    end

    def signatures_of(scope, members)
      members.flat_map do |member|
        methods_of(member, members).map do |name, overloads|
          Signature.new(scope, member.kind == :singleton, name, overloads, Signatures.place(member.location))
        end
      end
    end

    def methods_of(member, siblings)
      case member
      when Members::MethodDefinition then { member.name => member.types.map { |type| bounded(type) } }
      when Members::AttrReader then reader(member)
      when Members::AttrWriter then writer(member)
      when Members::AttrAccessor then reader(member).merge(writer(member))
      when Members::Alias
        original = siblings.grep(Members::MethodDefinition).find { _1.name == member.old_name }
        { member.new_name => original.types }
      else {}
      end
    end

    def reader(member) = { member.name => [method_type(RBS::Types::Function.empty(member.type))] }

    def writer(member)
      value = RBS::Types::Function::Param.new(type: member.type, name: member.name)
      function = RBS::Types::Function.empty(RBS::Types::Bases::Void.new(location: nil))
      { "#{member.name}=": [method_type(function.update(required_positionals: [value]))] }
    end

    def method_type(type) = RBS::MethodType.new(type_params: [], type:, block: nil, location: nil)

    # rbs takes any value for a type variable, so one that has a bound is replaced by it.
    def bounded(type)
      variables = type.type_params.select(&:upper_bound)
      bounds = RBS::Substitution.build(variables.map(&:name), variables.map(&:upper_bound))
      type.map_type { |part| part.sub(bounds) }
    end
  end
end
