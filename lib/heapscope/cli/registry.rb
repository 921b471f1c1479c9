# frozen_string_literal: true

module HeapScope
  class CLI
    # The declared commands. To start sooner, one that has a file of its own name loads no other.
    module Registry
      # The headings of `help --all` with their commands, in the order shown.
      GROUPS = {
        "The main commands" => %w[run leaks postmortem memory traces tune capture heap report doctor],
        "Look closer, and guard against regressions" => %w[retention why baseline compare],
        "Measure one run, or a process over time" => %w[measure probe monitor watch trends],
        "Take and compare snapshots" => %w[snapshot inspect diff flamegraph],
        "Read a saved report" => %w[open findings suggest scorecard table pack validate sessions history],
        "Set up" => %w[self-test config env capabilities overhead completion],
        "Look up" => %w[help explain codes man about version]
      }.freeze

      FILES = Dir.glob("commands/*.rb", base: __dir__).freeze

      @commands = []

      class << self
        def add(command) = @commands << command

        def commands = declared(FILES).sort_by { |command| GROUPS.values.flatten.index(command.word) }
        def by_heading = GROUPS.transform_values { |words| words.map { |word| fetch(word) } }
        def words = commands.flat_map(&:words)

        def fetch(word)
          is_it = ->(command) { command.words.include?(word) }
          declared(FILES & ["commands/#{word}.rb"]).find(&is_it) || commands.find(&is_it) ||
            raise(UsageError, "unknown command #{word.inspect}; #{advice_for(word)}")
        end

        # What to try in place of a word that is not among `known`.
        def advice(word, known, help)
          nearest = Spelling.likely(Format.plain(word), known)
          nearest ? "did you mean #{nearest}?" : "see `#{help}`"
        end

        private

        def advice_for(word) = FileKind.advice(word) || advice(word, words, "heapscope help")

        def declared(files)
          files.each { |file| require_relative file }
          @commands
        end
      end
    end
    private_constant :Registry
  end
end
