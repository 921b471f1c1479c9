# frozen_string_literal: true

module HeapScope
  class Report
    module Text
      # The columns of the text report. What passes through here is made safe for a terminal.
      module Layout
        LABEL_WIDTH = 12
        HEADING_WIDTH = 55

        class << self
          def heading(subject, remark) = "#{Format.plain(subject).ljust(HEADING_WIDTH)}  #{remark}"

          # The label beside the first value, and the other values under it. No value gives no line.
          def rows(label, values)
            Array(values).map.with_index do |value, index|
              "  #{(index.zero? ? label : "").ljust(LABEL_WIDTH)}#{Format.plain(value)}"
            end
          end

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
