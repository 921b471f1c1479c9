# frozen_string_literal: true

module HeapScope
  # Runs the detectors on a diff or on a session.
  class Analyzer
    def initialize(config: HeapScope.config)
      @config = Arguments.instance!(:config, config, Config)
    end

    # `{findings, suspects, summary}`, and whatever else `Report.from_diff` needs. With `context: {force_gc: true}` the
    # caller vouches that a full GC came before each snapshot.
    def analyze_diff(diff, context: {})
      Arguments.instance!(:diff, diff, Diff)
      forced_gc = Arguments.hash!(:context, context)[:force_gc] ? true : false
      Analysis.of_diff(diff, config: @config, forced_gc:)
    end

    # `{findings, persistent, class_series, thread_locals, collections, summary}`.
    def analyze_retention(session)
      report = Arguments.instance!(:session, session, RetentionSession).finish
      { findings: report.findings.reject { |finding| ignored?(finding) }, summary: report.summary,
        thread_locals: report.thread_locals || [], class_series: session.class_series,
        **report.retention.slice(:persistent, :collections) }
    end

    private

    def ignored?(finding) = [finding.subject, finding.holder&.path].any? { |name| @config.ignore_class?(name) }
  end
end
