# frozen_string_literal: true

module HeapScope
  class Report
    class Outline
      # Arranges the values of an outline's rows.
      module Layout
        class << self
          # Each label with a list of its values. A label with no value is left out.
          def filled(rows) = rows.transform_values { |values| Array(values) }.reject { |_, values| values.empty? }

          # Lines up the second of each pair.
          def columns(pairs)
            pairs = pairs.map { |pair| pair.map { |text| Format.plain(text) } }
            width = pairs.map { |left, _| left.size }.max
            pairs.map { |left, right| "#{left.ljust(width)}  #{right}".rstrip }
          end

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
