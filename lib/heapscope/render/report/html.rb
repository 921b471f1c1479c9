# frozen_string_literal: true

require_relative "outline"
require_relative "../page"
require_relative "../page/leak_page"

module HeapScope
  class Report
    # A report as one page, which works offline.
    module HTML
      def self.render(report) = Page::LeakPage.new(report, Outline.new(report)).to_s
    end
  end
end
