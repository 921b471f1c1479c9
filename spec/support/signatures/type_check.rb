# frozen_string_literal: true

require_relative "declarations"
require "rbs/test"

module Signatures
  # rbs's own check of values, changed to call no method of a value, since some specs pass objects that must not be
  # touched. It also says which part of a value is wrong.
  class TypeCheck < RBS::Test::TypeCheck
    Types = RBS::Types
    ELEMENTS = Array.instance_method(:first)
    PAIRS = Hash.instance_method(:to_a)
    FETCH = Hash.instance_method(:fetch)
    # As in rbs, only this many of a collection's elements are checked.
    SAMPLE = DEFAULT_SAMPLE_SIZE
    SHOWN_CHARACTERS = 60

    def initialize(declarations)
      super(self_class: BasicObject, builder: nil, sample_size: nil, unchecked_classes: [])
      @aliases = declarations.aliases
      @interfaces = declarations.interfaces
    end

    # Whether the object is of the type. RSpec's doubles are of every type.
    def value(object, type) # rubocop:disable Metrics/CyclomaticComplexity
      case type
      when Types::ClassInstance then instance?(object, type)
      when Types::Alias then value(object, @aliases.fetch(type.name))
      when Types::Bases::Bool then object in true | false
      when Types::Literal then type.literal.eql?(object)
      when Types::ClassSingleton then (object in Module) && get_class(type.name) >= object
      when Types::Interface then @interfaces.fetch(type.name).all? { |name| responds?(object, name) }
      when Types::Record, Types::Tuple then composite?(object, type)
      else super
      end || double?(object)
    end

    # A sentence about the innermost part of the object that is not of its type, or nil.
    def mismatch(object, type, at)
      return if value(object, type)

      inner = parts(object, narrowed(type)).lazy.filter_map { |step, *part| mismatch(*part, "#{at}#{step}") }.first
      inner || "#{at} should be #{type.to_s.gsub(/(?<!\w)::(HeapScope::)?/, "")}, but is #{describe(object)}"
    end

    def get_class(name) = const_cache[name] ||= Signatures.constant(name)
    def keyword?(object) = (object in Hash) && Hash.ruby2_keywords_hash?(object)
    def is_double?(_object) = false

    private

    def double?(object) = defined?(RSpec::Mocks::TestDouble) && (object in RSpec::Mocks::TestDouble)

    # An Enumerator is not run to see what it gives.
    def instance?(object, type)
      klass = get_class(type.name)
      return false unless klass === object # rubocop:disable Style/CaseEquality
      return ELEMENTS.bind_call(object, SAMPLE).all? { |item| value(item, type.args[0]) } if klass == Array
      return true unless klass == Hash

      PAIRS.bind_call(object).first(SAMPLE).all? { |key, item| value(key, type.args[0]) && value(item, type.args[1]) }
    end

    # As in rbs, a record may have more keys, and a missing key counts as nil.
    def composite?(object, type)
      if type.is_a?(Types::Record)
        (object in Hash) && type.fields.all? { |key, field| value(FETCH.bind_call(object, key, nil), field) }
      else
        (object in Array) && object.size == type.types.size && object.zip(type.types).all? { value(_1, _2) }
      end
    end

    def responds?(object, name)
      RBS::Test::CLASS.bind_call(object).public_method_defined?(name) ||
        RBS::Test::METHODS.bind_call(object).include?(name)
    end

    def narrowed(type)
      case type
      when Types::Alias then narrowed(@aliases.fetch(type.name))
      when Types::Optional then narrowed(type.type)
      else type
      end
    end

    # Each is the step to a part, the part and its type.
    def parts(object, type)
      case [object, type]
      in [Hash, Types::Record] then type.fields.map { |key, field| ["[#{key.inspect}]", object[key], field] }
      in [Array, Types::Tuple] then type.types.map.with_index { |field, index| ["[#{index}]", object[index], field] }
      in [Array, Types::ClassInstance] if type.name.name == :Array then object.map { ["[*]", _1, type.args[0]] }
      in [Hash, Types::ClassInstance] if type.name.name == :Hash
        object.flat_map { |key, item| [[".keys[*]", key, type.args[0]], ["[*]", item, type.args[1]]] }
      else []
      end
    end

    def describe(object)
      case object
      when nil, true, false, Integer, Float, Symbol then object.inspect[0, SHOWN_CHARACTERS]
      when String then String.new(object)[0, SHOWN_CHARACTERS].inspect
      else "an instance of #{Module.instance_method(:to_s).bind_call(RBS::Test::CLASS.bind_call(object))}"
      end
    end
  end
end
