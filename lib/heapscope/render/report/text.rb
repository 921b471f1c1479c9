# frozen_string_literal: true

require_relative "outline"

module HeapScope
  class Report
    # A report for a terminal. What passes through here is made safe for one.
    module Text
      HEADING_WIDTH = 55
      private_constant :HEADING_WIDTH

      class << self
        def render(report)
          outline = Outline.new(report)
          entries = outline.entries.map { |entry| [heading(entry), *Table.labelled(entry.rows)] }
          summary, notes = [outline.summary, outline.notes].map { |rows| Table.labelled(rows) }
          Layout.text(*(entries.empty? ? [[outline.headline, *notes]] : [outline.headline, summary, *entries, notes]))
        end

        private

        def heading(entry) = "#{Format.plain(entry.subject).ljust(HEADING_WIDTH)}  #{entry.remark}"
      end
    end
  end
end
