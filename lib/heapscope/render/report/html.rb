# frozen_string_literal: true

require_relative "outline"

module HeapScope
  class Report
    # A report as one page, which works offline.
    module HTML
      def self.render(report) = Page::LeakPage.new(report, Outline.new(report)).to_s
    end
  end
end
