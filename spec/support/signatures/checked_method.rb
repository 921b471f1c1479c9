# frozen_string_literal: true

module Signatures
  # Stands in for one method, and checks each call against the method's signature.
  class CheckedMethod
    UNCHECKED = [RBS::Types::Bases::Void, RBS::Types::Variable].freeze

    # Later calls in the same example go unchecked. A few methods are called for every value of every report.
    CALLS_IN_AN_EXAMPLE = 100

    attr_reader :signature

    def initialize(signature, types, checker)
      @signature = signature
      @original = signature.implementation
      @types = types
      @checker = checker
      @called = false
      @calls = 0
    end

    def called? = @called
    def restart = @calls = 0

    # The method is replaced where it is, because RSpec cannot stub one that a prepended module has.
    def install
      checked = self
      name = signature.name
      signature.owner.class_exec do
        visibility = %i[private protected public].find { send(:"#{_1}_method_defined?", name) }
        define_method(name) { |*arguments, &block| checked.call(self, arguments, block) }
        ruby2_keywords(name)
        send(visibility, name)
      end
    end

    def call(receiver, arguments, block)
      return @original.bind_call(receiver, *arguments, &block) if (@calls += 1) > CALLS_IN_AN_EXAMPLE

      @called = true
      overload = signature.overloads.find { |type| call_problems(type, arguments, block).empty? }
      return misuse(receiver, arguments, block) unless overload

      watcher = watched(block, overload.block&.type)
      return build(receiver, arguments, watcher) if signature.name == :initialize

      result = @original.bind_call(receiver, *arguments, &watcher)
      report(result_problem(result, overload.type.return_type, receiver)) unless @checker.unbuilt.key?(receiver)
      result
    end

    private

    # Until `initialize` ends, the object's readers may give what they never give a caller.
    def build(receiver, arguments, block)
      @checker.unbuilt[receiver] = true
      @original.bind_call(receiver, *arguments, &block)
    ensure
      @checker.unbuilt.delete(receiver)
    end

    # Specs pass wrong arguments on purpose. If the gem refuses them, neither this call nor one inside it is a mismatch.
    def misuse(receiver, arguments, block)
      earlier = @checker.mismatches.dup
      report(signature.overloads.map { |type| call_problems(type, arguments, block).join("; ") }.uniq.join("; or "))
      @original.bind_call(receiver, *arguments, &block)
    rescue ArgumentError, HeapScope::Error
      @checker.mismatches.replace(earlier)
      raise
    end

    def call_problems(type, arguments, block)
      problems = argument_problems(type.type, arguments, "argument")
      problems << "a block is given, and the signature has none" if block && !type.block
      problems << "no block is given, and the signature needs one" if !block && type.block&.required
      problems
    end

    def argument_problems(function, arguments, noun)
      problems = []
      fits = @types.zip_args(arguments, function) do |object, param|
        next if @types.value(object, param.type)

        problems << @types.mismatch(object, param.type, "the #{noun} #{param_name(function, param)}".rstrip)
      end
      fits ? problems : problems << "the #{noun}s (#{outline(arguments)}) do not fit (#{function.param_to_s})"
    end

    def param_name(function, param)
      keyword, = function.required_keywords.merge(function.optional_keywords).find { |_, other| other.equal?(param) }
      keyword || param.name
    end

    def outline(arguments)
      arguments.flat_map { |object| @types.keyword?(object) ? object.keys.map { "#{_1}:" } : "_" }.join(", ")
    end

    def result_problem(result, type, receiver)
      return @types.mismatch(result, type, "the result") unless type.is_a?(RBS::Types::Bases::Self)

      "the result should be self" unless receiver.equal?(result)
    end

    # The gem names a measured block's variables, and yields to it only what it takes. So a block that takes nothing,
    # and whose value is free, is passed on as it is.
    def watched(block, function)
      return block if !block || (block.arity.zero? && UNCHECKED.include?(function.return_type.class))

      proc do |*arguments|
        argument_problems(function, arguments, "block's argument").each { |problem| report(problem) }
        result = block.call(*arguments)
        report(@types.mismatch(result, function.return_type, "the block's value"))
        result
      end.ruby2_keywords
    end

    def report(problem)
      @checker.mismatches["#{signature.place}: #{signature}: #{problem}"] ||= call_site if problem
    end

    def call_site
      frames = caller.select { |frame| frame.start_with?(ROOT) && !frame.start_with?(__dir__) }
      frames.first.to_s.delete_prefix("#{ROOT}/").sub(/:in .*/, "")
    end
  end
end
