# frozen_string_literal: true

module HeapScope
  # Arranges what an outline says, for every kind of report.
  module Layout
    class << self
      # Each label with a list of its values. A label with no value is left out.
      def filled(rows) = rows.transform_values { |values| Array(values) }.reject { |_, values| values.empty? }

      # What the block makes of the first `limit` items, and a count of the rest.
      def first(items, limit)
        shown = yield items.first(limit)
        items.size > limit ? [*shown, "and #{Format.count(items.size - limit)} more"] : shown
      end

      # Each block is a line or a list of them. A blank line parts those that have any.
      def text(*blocks) = "#{blocks.map { Array(_1).join("\n") }.reject(&:empty?).join("\n\n")}\n"
    end
  end
end
