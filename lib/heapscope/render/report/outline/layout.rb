# frozen_string_literal: true

module HeapScope
  class Report
    class Outline
      # Arranges the values of an outline's rows.
      module Layout
        class << self
          # Each label with a list of its values. A label with no value is left out.
          def filled(rows) = rows.transform_values { |values| Array(values) }.reject { |_, values| values.empty? }

          # What the block makes of the first `limit` items, and a count of the rest.
          def first(items, limit)
            shown = yield items.first(limit)
            items.size > limit ? [*shown, "and #{Format.count(items.size - limit)} more"] : shown
          end
        end
      end
      private_constant :Layout
    end
  end
end
