# frozen_string_literal: true

module HeapScope
  class CLI
    # A subclass declares one command, and its `call` takes the arguments and gives the exit status. Parsing, help, the
    # manual page and completion all come from the declaration.
    class Command
      # The arguments that are no file or folder.
      WORDS = /\A(?:[a-z]|\[?(?:PID|CLASS|CODE|COMMAND)\b)/

      class << self
        attr_reader :word, :words, :summary, :arguments, :folder_pattern, :kinds, :problem

        # In `arguments`, "[NAME]" is optional, "NAME..." repeats, and "a|b" or a lower-case word is literal.
        def command(word, summary, arguments: "", aliases: [], configured: true)
          @word = word
          @words = [word, *aliases]
          @summary = summary
          @arguments = arguments.split
          @configured = configured
          Registry.add(self)
        end

        # The glob of the files that it reads in a folder.
        def reads(pattern) = @folder_pattern = pattern

        # The kinds of FileKind that it takes. Given another, it names the command for that.
        def accepts(*kinds) = @kinds = kinds

        # For a main command, the user's problem. The short help shows it with the first example.
        def answers(problem) = @problem = problem

        # `words` follow the command's name.
        def example(words, purpose) = examples[["heapscope", word, words].compact.join(" ")] = purpose
        def examples = @examples ||= {}

        def option(...) = options << Option.new(...)
        def takes(*shared) = options.concat(shared.flatten)
        def options = @options ||= []

        # Whether settings are loaded for it. Help must work when they are broken.
        def configured? = @configured

        # Whether its arguments are another program's command line, in which no word is heapscope's.
        def wraps? = arguments == ["COMMAND..."]

        def usage
          flags = ("[options]" if options.any?)
          ["heapscope", word, *(wraps? ? [flags, "--", *arguments] : [*arguments, flags])].compact.join(" ")
        end

        # The words that its first argument may be, or nil for any.
        def literals = arguments.first&.then { |first| first.split("|") if first.match?(/\A[a-z]/) }

        # The words that a shell offers for its first argument, or nil for files.
        def suggestions = literals
      end

      def initialize(options, console)
        @options = options
        @console = console
      end

      # Refuses, before any work, to write over an input or to write one file twice.
      def check_files(*arguments)
        overlap = Overlap.among(inputs(arguments), outputs(*arguments))
        raise UsageError, overlap if overlap
      end

      # Gives the exit status.
      def perform(*arguments)
        files = self.class.wraps? ? [] : files(arguments)
        console.progress("reading #{File.basename(files.first)}") if files.any?
        call(*arguments)
      rescue InvalidReportError, SnapshotError => e
        raise misdirected(files) || e
      end

      private

      attr_reader :options, :console

      def files(arguments) = arguments.reject.with_index { |_, index| self.class.arguments[index]&.match?(WORDS) }

      def misdirected(files)
        return unless self.class.kinds

        files.each do |file|
          advice = FileKind.advice(file, self.class.kinds)
          return UsageError.new("#{Format.plain(file)}: #{advice}") if advice
        end
        nil
      end

      def inputs(arguments)
        pattern = self.class.folder_pattern
        ([nil].product(files(arguments)) + paths_of(:input)).flat_map do |flag, path|
          [flag].product(pattern && File.directory?(path) ? FilePath.glob(pattern, path) : [path])
        end
      end

      # Pairs of a flag and a path. A command that works out other paths than its flags give has its own.
      def outputs(*) = paths_of(:path)

      def paths_of(type)
        declared = (Options::GLOBAL + self.class.options).select { |option| option.type == type }
        declared.map { |option| [option.long, options[option.key]] }.select(&:last)
      end

      def show(data, &)
        console.result(data, &)
        EXIT_OK
      end

      # The block writes the file.
      def saving(path)
        console.progress("writing #{File.basename(path)}")
        yield path
        saved(path)
      end

      def saved(path) = console.notice("Saved #{path}")

      def columns(rows) = Table.columns(rows)

      # One line for each key.
      def listing(hash)
        columns(JsonOutput.plain(hash).map { |key, value| [key, value.nil? ? "-" : Array(value).join(", ")] })
      end
    end
    private_constant :Command
  end
end
