# frozen_string_literal: true

require_relative "outline"

module HeapScope
  # Its page.
  class Report
    # It is defined here, where the private Outline can be named.
    def Page.of(report) = Page::LeakPage.new(report, Outline.new(report))

    # A report as one page, which works offline.
    module HTML
      def self.render(report) = Page.of(report).to_s
    end
  end
end
