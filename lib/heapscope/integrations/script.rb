# frozen_string_literal: true

require_relative "script/definitions"

module HeapScope
  # The user's code, from --file, --eval or FILE=. It is compiled beforehand, so that compiling is no part of a
  # measurement.
  class Script
    # The code cannot be read or compiled, or it failed.
    class Failure < Error; end

    def self.read(file)
      new(File.read(file, mode: TextFile::MODE), file, FilePath.absolute(file))
    rescue SystemCallError => e
      raise Failure, "#{Format.plain(file)}: cannot be read (#{ErrorLine.cause(e)})"
    end

    def initialize(source, name, path)
      @source = String.new(source, encoding: Encoding::UTF_8)
      @name = Format.plain(name)
      @path = path
      @next = @later = compile(@source)
    end

    # Refuses a script in which a leak hunt would have nothing to repeat.
    def check_work
      return unless Definitions.new(@source).only?

      raise CapabilityError, "#{@name} has only definitions, so no work to repeat; call them at its top level"
    end

    # Makes runs after the first skip the script's definitions. True when it has any.
    def define_once
      definitions = Definitions.new(@source)
      @later = compile(definitions.switched_off) if definitions.any?
      definitions.any?
    end

    # Yields a Proc that runs the code. Meanwhile the script is the main program, as under `ruby FILE`.
    def as_program
      program = $PROGRAM_NAME
      arguments = ARGV.dup
      $PROGRAM_NAME = @path
      ARGV.clear unless ARGV.frozen?
      yield proc { run }
    ensure
      $PROGRAM_NAME = program
      ARGV.replace(arguments) unless ARGV.frozen?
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
      raise Failure, syntax_problem(Format.utf8(e.message))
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
      Failure.new("#{@name}#{line}: #{cause}#{origin(frames, own)}")
    end

    # Where the error began, when that is in another file.
    def origin(frames, own)
      innermost = frames.find { |frame| !frame.start_with?("<internal:") }
      ", raised at #{LibraryPaths.shorten(innermost[/\A.*?:\d+/] || innermost)}" if innermost != own
    end

    def path_text = Format.utf8(@path)
  end
end
