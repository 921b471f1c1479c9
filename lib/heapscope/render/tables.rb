# frozen_string_literal: true

module HeapScope
  # Tables as text, in the format :ascii or :markdown.
  module Tables
    class << self
      def class_growth(diff, limit: 15, format: :ascii)
        TableData.class_growth(Arguments.instance!(:diff, diff, Diff).class_deltas, limit:).render(format)
      end

      def findings(report, format: :ascii)
        TableData.findings(Arguments.instance!(:report, report, Report)).render(format)
      end
    end
  end
end
