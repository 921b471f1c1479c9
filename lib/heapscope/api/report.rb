# frozen_string_literal: true

module HeapScope
  # The ways to make a Report from measurements that the caller took.
  class Report
    # `analysis` is what `Analyzer#analyze_diff` gave.
    def self.from_diff(diff, analysis:, metadata: {})
      Arguments.instance!(:diff, diff, Diff)
      known = Arguments.hash!(:analysis, analysis).slice(*ATTRIBUTES.keys)
      new(classes: diff.top_growth, **known, diff:, metadata:)
    end

    def self.from_retention_session(session) = Arguments.instance!(:session, session, RetentionSession).finish
  end
end
