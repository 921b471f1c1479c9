# frozen_string_literal: true

module HeapScope
  # The lines that show one heap's answers, for the commands and the rake task.
  module HeapText
    extend HeapFriend

    DUMP_NOTE = "A dump has no names for variables, so a path is a class or module and then each step's class."

    class << self
      def total(heap) = "#{Format.bytes(heap.total_bytes)} in #{Format.plural(heap.object_count, "object")}"

      def memory_figures(heap) = heap.native.origin.dig(:usage, :memory)

      # The parts of RSS and a blank line, if the heap has them.
      def memory(heap) = memory_figures(heap)&.then { |figures| [*MemoryParts.new(figures).lines, ""] } || []

      # What the heap's source cannot tell.
      def notes(heap) = heap.native.origin[:is_dump] ? [DUMP_NOTE] : []

      # `{name, count, shallow_bytes}` for each class that has a reachable instance, most bytes first.
      def class_rows(heap) = heap.native.classes

      def retainers(rows)
        table(%w[RETAINED OBJECTS HOLDER],
              rows.map { |row| [row.retained_bytes, row.retained_objects, ClassWords.after(row.path, row.class_name)] })
      end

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

      def classes(rows)
        table(%w[BYTES INSTANCES CLASS], rows.map { [_1[:shallow_bytes], _1[:count], ClassWords.of(_1[:name])] })
      end

      private

      def table(headings, rows)
        cells = rows.map { |bytes, count, name| [Format.bytes(bytes), Format.count(count), name] }
        Table.columns([headings, *cells], right: [0, 1], widths: [9, 9])
      end
    end
  end
end
