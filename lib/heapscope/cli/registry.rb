# frozen_string_literal: true

module HeapScope
  class CLI
    # The declared commands.
    module Registry
      GROUPS = {
        measure: "Measure", read: "Read saved files", gate: "Guard against regressions", learn: "Look up",
        setup: "Set up"
      }.freeze

      @commands = []

      class << self
        def add(command) = @commands << command

        def commands = @commands.sort_by { |command| [GROUPS.keys.index(command.group), command.word] }
        def by_heading = commands.group_by { |command| GROUPS.fetch(command.group) }
        def words = commands.flat_map(&:words)

        def fetch(word)
          commands.find { |command| command.words.include?(word) } ||
            raise(UsageError, "unknown command #{word.inspect}; #{advice(word, words, "heapscope help")}")
        end

        # What to try in place of a word that is not among `known`.
        def advice(word, known, help)
          nearest = Spelling.likely(Format.plain(word), known)
          nearest ? "did you mean #{nearest}?" : "see `#{help}`"
        end
      end
    end
    private_constant :Registry
  end
end
