# frozen_string_literal: true

require_relative "outline"

module HeapScope
  class Report
    # A report for a terminal. What passes through here is made safe for one.
    module Text
      LABEL_WIDTH = 12
      HEADING_WIDTH = 55
      private_constant :LABEL_WIDTH, :HEADING_WIDTH

      class << self
        def render(report)
          outline = Outline.new(report)
          entries = outline.entries.map { |entry| [heading(entry), *lines(entry.rows)] }
          notes = lines(outline.notes)
          blocks = entries.empty? ? [[outline.headline, *notes]] : [[outline.headline], *entries, notes]
          "#{blocks.reject(&:empty?).map { |block| block.join("\n") }.join("\n\n")}\n"
        end

        private

        def heading(entry) = "#{Format.plain(entry.subject).ljust(HEADING_WIDTH)}  #{entry.remark}"

        # Each label beside its first value, and the other values under that.
        def lines(rows)
          rows.flat_map do |label, values|
            values.map.with_index do |value, index|
              "  #{(index.zero? ? label : "").ljust(LABEL_WIDTH)}#{Format.plain(value)}"
            end
          end
        end
      end
    end
  end
end
