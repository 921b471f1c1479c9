# frozen_string_literal: true

module HeapScope
  module Page
    # A heap's table of libraries, and each class's bytes by library.
    class LibrarySection
      include HeapFriend
      include Tags

      # The other libraries are in one row, which opens to a list.
      ROWS = 20
      # These keep the page small for any heap.
      LISTED = 1000
      LIBRARIES_OF_CLASS = 5
      NAME_LENGTH = 60
      PATH_LENGTH = 200

      HELP = "Code belongs to the library whose file defines it, and data to the one whose constant or variable " \
             "holds it. What no one library holds is (shared). The largest libraries open to their holders."

      # It is asked about the `classes` largest classes.
      def initialize(heap, classes)
        @heap = heap
        @classes = classes
        @report = LibraryReport.new(heap)
      end

      def to_html
        return section("Memory by library", help(@report.note)) if @report.note

        shown, rest = @report.split(ROWS)
        rows = shown.map { |row| [holders(row), @report.contents(row), *figures(row)] }
        rows << [smaller(rest), nil, *figures(@report.together(rest))] if rest.any?
        foot = [["Total", nil, *figures(bytes: @heap.total_bytes, objects: @heap.object_count)]]
        section("Memory by library", help(HELP), table(%w[Library Contains Bytes Share Objects], rows, foot:))
      end

      # A list of the class's bytes by library, or nil if the heap has no libraries.
      def of_class(name)
        return if @report.note

        rows = shortened(by_class.fetch(name), LIBRARIES_OF_CLASS)
        tag(:ul, rows.map { |row| item(row[:bytes], "in #{name_of(row)}") }, class: "sizes")
      end

      private

      def by_class
        @by_class ||= begin
          names = HeapText.class_rows(@heap).first(@classes).map { |row| row[:name] }
          names.zip(@heap.native.libraries_of(names)).to_h
        end
      end

      def figures(row) = [bytes(row[:bytes]), share(row[:bytes], @heap.total_bytes), count(row[:objects])]

      def shortened(all, limit) = all.size > limit + 1 ? [*all.first(limit), @report.together(all.drop(limit))] : all

      def smaller(rows) = opening(@report.together(rows), shortened(rows, LISTED).map { item(_1[:bytes], name_of(_1)) })

      def holders(row)
        items = @report.holders(row).map { |size, words| item(size, tag(:code, Format.plain(words)[0, PATH_LENGTH])) }
        items.empty? ? name_of(row) : opening(row, items)
      end

      def opening(row, items) = tag(:details, tag(:summary, name_of(row)), tag(:ul, items, class: "sizes"))

      def item(size, words) = tag(:li, tag(:b, Format.bytes(size)), words, "data-value": size)

      def name_of(row) = Format.plain(row[:name])[0, NAME_LENGTH]
    end
  end
end
