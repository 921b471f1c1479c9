# frozen_string_literal: true

module HeapScope
  class CLI
    # The code that --file or --eval names. It is compiled beforehand, so that compiling is no part of a measurement.
    class Script
      EVAL_NAME = "--eval"

      # Nil when the options name no code.
      def self.given(options)
        file, code = options.values_at(:file, :eval)
        raise UsageError, "give --file or --eval, not both" if file && code
        return new(code, EVAL_NAME, EVAL_NAME) if code

        new(read(file), file, FilePath.absolute(file)) if file
      end

      def self.required(options)
        given(options) || raise(UsageError, "there is no code to run; give --file PATH or --eval CODE")
      end

      def self.read(file)
        File.read(file, mode: TextFile::MODE)
      rescue SystemCallError => e
        raise UsageError, "#{Format.plain(file)}: cannot be read (#{ErrorLine.cause(e)})"
      end
      private_class_method :new, :read

      def initialize(source, name, path)
        @source = String.new(source, encoding: Encoding::UTF_8)
        @name = Format.plain(name)
        @path = path
        @next = @later = compile(@source)
      end

      # Makes runs after the first skip the script's definitions. True when it has any.
      def define_once
        definitions = Definitions.new(@source)
        if definitions.only?
          raise CapabilityError, "#{@name} has only definitions, so no work to repeat; call them at its top level"
        end

        @later = compile(definitions.switched_off) if definitions.any?
        definitions.any?
      end

      # Yields a Proc that runs the code. Meanwhile the script is the main program, as under `ruby FILE`.
      def as_program
        program = $PROGRAM_NAME
        $PROGRAM_NAME = @path
        yield proc { run }
      ensure
        $PROGRAM_NAME = program
      end

      private

      def run
        code = @next
        @next = @later
        code.eval
      rescue SystemExit => e
        raise failure(e, "the code exited with status #{e.status}") unless e.success?
      rescue SignalException
        raise
      rescue Exception => e # rubocop:disable Lint/RescueException -- a failed assertion or require is no StandardError
        raise failure(e, "#{ErrorLine.of(e)} (#{Format.module_name(e.class)})")
      end

      def compile(source)
        RubyVM::InstructionSequence.compile(source, @path, @path)
      rescue SyntaxError, ArgumentError, EncodingError => e
        raise UsageError, syntax_problem(Format.utf8(e.message))
      end

      # Prism gives the place on its first line, and the cause under a marker further down.
      def syntax_problem(message)
        first = message.lines.first.chomp
        place = first.start_with?(path_text) ? first.sub(path_text) { @name } : "#{@name}: #{first}"
        [place, message[/^ *\| *\^~* (.+)/, 1]].compact.join(": ")
      end

      def failure(error, cause)
        frames = (error.backtrace || []).map { |frame| Format.utf8(frame) }
        frames.each { |frame| HeapScope.config.log(:info, "from #{frame}") }
        own = frames.find { |frame| frame.start_with?("#{path_text}:") }
        line = own&.delete_prefix(path_text)&.slice(/\A:\d+/)
        UsageError.new("#{@name}#{line}: #{cause}#{origin(frames, own)}")
      end

      # Where the error began, when that is in another file.
      def origin(frames, own)
        innermost = frames.find { |frame| !frame.start_with?("<internal:") }
        ", raised at #{LibraryPaths.shorten(innermost[/\A.*?:\d+/] || innermost)}" if innermost != own
      end

      def path_text = Format.utf8(@path)
    end
    private_constant :Script
  end
end
