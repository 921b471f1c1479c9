# frozen_string_literal: true

module HeapScope
  module Page
    # The largest parts of a whole with their shares, then the other parts as one row, and then the total.
    class ShareTable
      include Tags

      # What samples missed.
      UNSAMPLED = "not sampled"

      # `headings` are those of the text, and then "Bytes" or "Objects". `rows` have the same cells, with a number last.
      # `whole` is the exact total, where the rows are estimates from samples.
      def initialize(headings, rows, whole: nil)
        @headings = headings
        @rows = rows.sort_by.with_index { |row, index| [-row.last, index] }
        @listed = rows.sum(&:last)
        @whole = whole || @listed
      end

      # `nouns` are the singular and the plural for a row.
      def to_html(shown, *nouns)
        table([*@headings, "Share"], @rows.first(shown).map { |*text, amount| cells(text, amount) },
              foot: foot(@rows.drop(shown), nouns).map { |name, amount| cells([name], amount) }, sortable: false)
      end

      private

      def foot(rest, nouns)
        missed = (@whole - @listed).round(1)
        more = Rest.row(rest.map { { amount: _1.last } }, *nouns.map { "more #{_1}" })
        [more&.values_at(:name, :amount), ([UNSAMPLED, missed] if missed.positive?), ["Total", @whole]].compact
      end

      def cells(text, amount)
        [*text.values_at(0...(@headings.size - 1)), @headings.last == "Bytes" ? bytes(amount) : count(amount),
         share(amount, @whole)]
      end
    end
  end
end
