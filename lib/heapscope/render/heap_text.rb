# frozen_string_literal: true

module HeapScope
  # Lays out a HeapOutline, and a heap's other answers, as lines of text.
  module HeapText
    class << self
      # The libraries and the parts of RSS, each followed by a blank line, and then the retainers.
      def overview(outline)
        memory = outline.memory_figures&.then { |figures| [*MemoryParts.new(figures).lines, ""] }
        rows = outline.retainers.map { [_1.bytes, _1.objects, ClassWords.after(_1.name, _1.fields[:class_name])] }
        [*libraries(outline.libraries, outline.total.bytes), *memory, *table(%w[RETAINED OBJECTS HOLDER], rows)]
      end

      def classes(outline) = table(%w[BYTES INSTANCES CLASS], outline.classes.map { [_1.bytes, _1.objects, _1.name] })

      # A blank line and a section, if there are any.
      def duplicates(rows)
        return [] if rows.empty?

        ["", "Sharing equal Strings, as -string does, would free:",
         *table(%w[WASTED STRINGS HOLDER], rows.map { |row| row.values_at(:wasted_bytes, :count, :path) })]
      end

      def instances(rows, class_name)
        return ["No instance of #{ClassWords.of(class_name)} is reachable."] if rows.empty?

        table(%w[BYTES INSTANCES PATH], rows.map { |row| [row.shallow_bytes, row.count, row.path] })
      end

      private

      def libraries(outline, total)
        return [outline.note, ""] if outline.note

        shown, rest = outline.split
        smaller = outline.together(rest)&.then { |row| "and #{Format.bytes(row[:bytes])} in #{row[:name]}" }
        [*library_table(shown, total), *smaller, "", *shown.select { _1[:holders] }.flat_map { explain(outline, _1) }]
      end

      def library_table(shown, total)
        cells = shown.map do |row|
          [Format.bytes(row[:bytes]), Format.percent(row[:bytes], total), Format.count(row[:objects]), row[:name]]
        end
        Table.columns([%w[BYTES SHARE OBJECTS LIBRARY], *cells], right: [0, 1, 2], widths: [9, 5, 9])
      end

      def explain(outline, row)
        cells = outline.holders(row).map { |bytes, words| [Format.bytes(bytes), words] }
        ["#{Format.plain(row[:name])}: #{outline.contents(row)}", *Table.columns(cells, right: [0], widths: [9]), ""]
      end

      def table(headings, rows)
        cells = rows.map { |bytes, count, name| [Format.bytes(bytes), Format.count(count), name] }
        Table.columns([headings, *cells], right: [0, 1], widths: [9, 9])
      end
    end
  end
end
