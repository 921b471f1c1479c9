# frozen_string_literal: true

module HeapScope
  module Page
    # A heap's table of libraries, and each class's bytes by library.
    class LibrarySection
      include HeapFriend
      include Tags

      # These keep the page small for any heap. The first is for all the lists of smaller libraries together.
      LISTED = 4000
      LIBRARIES_OF_CLASS = 5
      NAME_LENGTH = 60
      PATH_LENGTH = 200

      HELP = "Code belongs to the library whose file defines it, and data to the one whose constant or variable " \
             "holds it. What no one library holds is (shared). The largest libraries open to their holders."

      def initialize(heap, outline)
        @heap = heap
        @outline = outline
        @libraries = outline.libraries
        @room = LISTED
      end

      def to_html
        return help(@libraries.note) if @libraries.note

        shown, rest = @libraries.split
        rows = shown.map { |row| [holders(row), @libraries.contents(row), *figures(row)] }
        foot = [([smaller(rest), nil, *figures(@libraries.together(rest))] if rest.any?),
                [@outline.total.name, nil, *figures(@outline.total)]].compact
        [help(HELP), table(%w[Library Contains Bytes Share Objects], rows, foot:)]
      end

      # A list of the class's bytes by library, or nil if the heap has no libraries.
      def of_class(class_row)
        return if @libraries.note

        shown, rest = cut(by_class.fetch(class_row.fields[:name]), LIBRARIES_OF_CLASS)
        items = named(shown)
        items << item(rest.sum { _1[:bytes] }, smaller(rest)) if rest.any?
        [tag(:h4, "Bytes by library"), tag(:ul, items, class: "sizes")]
      end

      private

      def by_class
        @by_class ||= begin
          names = @outline.classes.map { |row| row.fields[:name] }
          names.zip(@heap.native.libraries_of(names)).to_h
        end
      end

      def figures(row) = [bytes(row[:bytes]), share(row[:bytes], @heap.total_bytes), count(row[:objects])]

      # The first rows and the rest, which is never one row alone.
      def cut(all, limit) = all.size > limit + 1 ? [all.first(limit), all.drop(limit)] : [all, []]

      # It opens to its libraries while the page has room for them. The largest lists ask first.
      def smaller(rows)
        return name_of(@libraries.together(rows)) unless @room.positive?

        shown, rest = cut(rows, @room)
        @room -= shown.size
        opening(@libraries.together(rows), named([*shown, @libraries.together(rest)].compact))
      end

      def holders(row)
        items = @libraries.holders(row).map { |size, path| item(size, tag(:code, Format.plain(path)[0, PATH_LENGTH])) }
        items.empty? ? name_of(row) : opening(row, items)
      end

      def opening(row, items) = tag(:details, tag(:summary, name_of(row)), tag(:ul, items, class: "sizes"))

      def named(rows) = rows.map { item(_1[:bytes], name_of(_1)) }
      def item(size, words) = tag(:li, tag(:b, Format.bytes(size)), words, "data-value": size)

      def name_of(row) = Format.plain(row[:name])[0, NAME_LENGTH]
    end
  end
end
