# frozen_string_literal: true

module Signatures
  # Compares a method's parameters with those of its signature. A signature may spell out what `*` or `**` takes.
  class Parameters
    def initialize(method)
      @names = Hash.new([]).merge(method.parameters.group_by(&:first).transform_values { _1.map(&:last) })
    end

    def problems(overloads)
      overloads.flat_map { |type| [positional_problem(type.type), *keyword_problems(type.type)] }.compact.uniq
    end

    private

    def positional_problem(function)
      required = function.required_positionals.size + function.trailing_positionals.size
      declared = counts(required, function.optional_positionals.size, function.rest_positionals)
      taken = counts(@names[:req].size, @names[:opt].size, @names.key?(:rest))
      return if taken.end ? taken == declared : taken.cover?(declared)

      "the method takes #{taken} positional arguments, and the signature #{declared}"
    end

    def counts(required, optional, rest) = required..(required + optional unless rest)

    def keyword_problems(function)
      required = function.required_keywords.keys
      optional = function.optional_keywords.keys
      {
        "lacks the required keyword" => @names[:keyreq] - required,
        "lacks the optional keyword" => @names[:key] - optional,
        "has the unknown keyword" => open? ? [] : required + optional - @names[:keyreq] - @names[:key]
      }.flat_map { |words, names| names.map { |name| "the signature #{words} #{name}:" } }
    end

    # A method that has no keywords of its own gets them as a Hash in `*`.
    def open? = @names.key?(:keyrest) || (@names.key?(:rest) && !@names.key?(:key) && !@names.key?(:keyreq))
  end
end
