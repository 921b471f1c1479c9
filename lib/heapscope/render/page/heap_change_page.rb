# frozen_string_literal: true

module HeapScope
  module Page
    # One heap against an earlier one: each library's change, and the holders in which it is.
    class HeapChangePage
      include Tags

      PATH_LENGTH = 200
      HELP = "A gem is one library whatever its version. What no one library holds is (shared)."

      def initialize(outline)
        @outline = outline
      end

      def to_s
        verdict = @outline.verdict&.then { tag(:p, _1) }
        heading = tag(:h1, @outline.headline, class: (:leaking if @outline.regression?))
        Page.render(@outline.headline, [heading, verdict, libraries, holders, @outline.notes.map { help(_1) }])
      end

      private

      def libraries
        return unless @outline.divided? && @outline.shown.any?

        rows = @outline.shown.map { [@outline.label(_1), *figures(_1)] }
        foot = [@outline.rest, { name: "Total", **@outline.total }].compact.map { [_1[:name], *figures(_1)] }
        section("By library", help(HELP), table(%w[Library Change Before After Objects], rows, foot:))
      end

      def holders
        tables = @outline.shown.select { _1[:holders].any? }.map do |row|
          rows = @outline.holders(row).map { |change, path| [tag(:code, clip(path, PATH_LENGTH)), signed(change)] }
          [tag(:h3, @outline.label(row)),
           table(%w[Holder Change], rows, foot: [["Total", signed(row[:change_bytes])]], sortable: false)]
        end
        section("By holder", tables) if tables.any?
      end

      def figures(row)
        [signed(row[:change_bytes]), bytes(row[:before_bytes]), bytes(row[:after_bytes]),
         Figure.new(row[:change_objects], Format.count(row[:change_objects], signed: true))]
      end

      def signed(change) = Figure.new(change, Format.bytes(change, signed: true))
    end
  end
end
