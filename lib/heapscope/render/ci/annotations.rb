# frozen_string_literal: true

module HeapScope
  module CI
    # Workflow commands for GitHub Actions, each of which puts one leak or larger size on its line.
    class Annotations
      IN_MESSAGE = /[%\r\n]/
      IN_PROPERTY = /[%\r\n:,]/

      def initialize(report, accepted)
        @report = report
        @outline = CI.outline(report)
        @accepted = accepted
      end

      def lines
        leaks = inconclusive? ? [] : @outline.all_entries.select(&:serious?)
        [*warning, *(leaks + @outline.sizes.entries).map { |entry| mark(entry) }]
      end

      private

      def inconclusive? = @report.verdict == :inconclusive

      def warning
        return command(:warning, Table.labelled(@outline.notes), title: @outline.headline) if inconclusive?

        unchecked = @outline.sizes.rows["Unchecked"]
        command(:warning, unchecked, title: "heapscope: sizes that were not checked") if unchecked
      end

      def mark(entry)
        command(@accepted.include?(entry.name) ? :notice : :error, [entry.summary, *Table.labelled(entry.rows)],
                **place(entry), title: "heapscope: #{entry.name}")
      end

      def command(level, lines, **properties)
        list = properties.map { |name, value| "#{name}=#{escape(Format.plain(value), IN_PROPERTY)}" }.join(",")
        "::#{level} #{list}::#{escape(lines.map { |line| Format.plain(line) }.join("\n"), IN_MESSAGE)}"
      end

      def escape(text, special) = text.gsub(special) { |character| format("%%%02X", character.ord) }

      # The first of its lines that is in the repository, whose root may be above the app's. A gem's line is not.
      def place(entry)
        workspace = File.join(Format.utf8(FilePath.expand(ENV.fetch("GITHUB_WORKSPACE", "."))), "")
        entry.sites.each do |site|
          file, _, line = site.rpartition(":")
          path = LibraryPaths.in_app(file)
          return { file: path.delete_prefix(workspace), line: } if path&.start_with?(workspace)
        end
        {}
      end
    end
  end
end
