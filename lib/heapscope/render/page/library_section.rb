# frozen_string_literal: true

module HeapScope
  module Page
    # A heap's table of libraries, and each class's bytes by library.
    class LibrarySection
      include HeapFriend
      include Tags

      # These keep the page small for any heap.
      LISTED = 1000
      LIBRARIES_OF_CLASS = 5
      NAME_LENGTH = 60
      PATH_LENGTH = 200

      HELP = "Code belongs to the library whose file defines it, and data to the one whose constant or variable " \
             "holds it. What no one library holds is (shared). The largest libraries open to their holders."

      def initialize(heap, outline)
        @heap = heap
        @outline = outline
        @libraries = outline.libraries
      end

      def to_html
        return section("Memory by library", help(@libraries.note)) if @libraries.note

        shown, rest = @libraries.split
        rows = shown.map { |row| [holders(row), @libraries.contents(row), *figures(row)] }
        rows << [smaller(rest), nil, *figures(@libraries.together(rest))] if rest.any?
        foot = [@outline.total].map { [_1.name, nil, *figures(_1)] }
        section("Memory by library", help(HELP), table(%w[Library Contains Bytes Share Objects], rows, foot:))
      end

      # A list of the class's bytes by library, or nil if the heap has no libraries.
      def of_class(class_row)
        return if @libraries.note

        rows = shortened(by_class.fetch(class_row.fields[:name]), LIBRARIES_OF_CLASS)
        tag(:ul, rows.map { |row| item(row[:bytes], "in #{name_of(row)}") }, class: "sizes")
      end

      private

      def by_class
        @by_class ||= begin
          names = @outline.classes.map { |row| row.fields[:name] }
          names.zip(@heap.native.libraries_of(names)).to_h
        end
      end

      def figures(row) = [bytes(row[:bytes]), share(row[:bytes], @heap.total_bytes), count(row[:objects])]

      def shortened(all, limit) = all.size > limit + 1 ? [*all.first(limit), @libraries.together(all.drop(limit))] : all

      def smaller(rows)
        opening(@libraries.together(rows), shortened(rows, LISTED).map { item(_1[:bytes], name_of(_1)) })
      end

      def holders(row)
        items = @libraries.holders(row).map { |size, path| item(size, tag(:code, Format.plain(path)[0, PATH_LENGTH])) }
        items.empty? ? name_of(row) : opening(row, items)
      end

      def opening(row, items) = tag(:details, tag(:summary, name_of(row)), tag(:ul, items, class: "sizes"))

      def item(size, words) = tag(:li, tag(:b, Format.bytes(size)), words, "data-value": size)

      def name_of(row) = Format.plain(row[:name])[0, NAME_LENGTH]
    end
  end
end
