# frozen_string_literal: true

module HeapScope
  # Puts findings in order of importance.
  module Findings
    SEVERITY_WEIGHT = { high: 100, medium: 50, low: 10 }.freeze
    CODE_PRIORITY = Diagnostics::CODES.transform_values { |code| code[:priority] }.freeze

    def self.priority_score(finding)
      SEVERITY_WEIGHT.fetch(finding.severity) + CODE_PRIORITY.fetch(finding.code, 1)
    end

    # The best finding for each code and subject: by score, then code, then subject.
    def self.rank_and_dedupe(list)
      list.sort_by.with_index { |finding, index| [-priority_score(finding), finding.code, finding.subject.to_s, index] }
          .uniq { |finding| [finding.code, finding.subject] }
    end
  end
end
