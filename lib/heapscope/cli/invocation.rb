# frozen_string_literal: true

require "optparse"

module HeapScope
  class CLI
    # A command line, parsed and checked: the command, its options and its arguments.
    class Invocation
      attr_reader :command, :options, :arguments

      def initialize(argv)
        @options = {}
        # OptionParser cannot match text with stray bytes, which a file's name may have.
        @arguments = argv.map(&:to_s).map { |word| word.valid_encoding? ? word.dup : word.b }
        parse(:order!, Options::GLOBAL)
        @command = Registry.fetch(@arguments.shift) if @arguments.any?
        parse_for_command if command
        arguments.map! { |word| Option.readable(word) }
        redirect
        check_arguments
        complete_options
      end

      private

      def parse(method, declared)
        parser = OptionParser.new
        parser.base.long.clear # Its own --help and --version exit the process.
        declared.each do |option|
          parser.on(*option.switches) { |value| options[option.key] = option.after(options[option.key], value) }
        end
        parser.public_send(method, @arguments)
      rescue OptionParser::ParseError => e
        raise UsageError, complaint(e, declared)
      end

      def complaint(error, declared)
        flag = Format.plain(error.args.first)[/\A[^=]*/]
        case error
        when OptionParser::MissingArgument then "#{flag} needs a value"
        when OptionParser::NeedlessArgument then "#{flag} takes no value"
        else
          help = ["heapscope help", command&.word].compact.join(" ")
          "#{error.reason} #{flag}; #{Registry.advice(flag, declared.flat_map(&:spellings), help)}"
        end
      end

      def redirect
        if options[:version]
          @arguments = []
          @command = Registry.fetch("version")
        elsif options[:help] || !command
          @arguments = [command&.word].compact
          @command = Registry.fetch("help")
        end
      end

      def check_arguments
        declared = command.arguments
        missing = declared.grep_v(/\A\[/).drop(arguments.size)
        extra = declared.last&.include?("...") ? [] : arguments.drop(declared.size)
        check_words
        misuse("missing #{missing.join(" ")}") if missing.any?
        misuse("unexpected argument #{extra.first.inspect}") if extra.any?
      end

      def parse_for_command = parse(command.wraps? ? :order! : :permute!, Options::GLOBAL + command.options)

      def check_words
        misuse("an argument is empty") if (command.wraps? ? arguments.first(1) : arguments).any?(&:empty?)
        literals = command.literals
        return if literals.nil? || arguments.empty? || literals.include?(arguments.first)

        misuse("expected #{literals.join(" or ")}, got #{arguments.first.inspect}")
      end

      def misuse(cause) = raise(UsageError, "#{cause}; usage: #{command.usage}#{example}")
      def example = command.examples.keys.first&.then { "; for example: #{_1}" }

      def complete_options
        (Options::GLOBAL + command.options).each do |option|
          options[option.key] = option.from_environment || option.default unless options.key?(option.key)
        end
      end
    end
    private_constant :Invocation
  end
end
