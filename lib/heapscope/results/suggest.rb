# frozen_string_literal: true

module HeapScope
  # What to do about a report.
  module Suggest
    class << self
      # `{priority, code, severity, action, suggestions}` for each finding, most important first.
      def next_steps(report, limit: 8)
        findings = Arguments.instance!(:report, report, Report).ranked_findings
        findings.first([Arguments.integer!(:limit, limit, min: 0), findings.size].min).map do |finding|
          { priority: finding.priority, code: finding.code, severity: finding.severity, action: action(finding),
            suggestions: finding.suggestions }
        end
      end

      # Patterns, as Strings for `ignore_patterns`, for the tools and loaders whose classes grew. Never the app's own.
      def ignore_patterns(report)
        names = grown_names(Arguments.instance!(:report, report, Report))
        Noise.suggestion_patterns.select { |pattern| names.any? { Noise.noisy?(_1, patterns: [pattern]) } }
             .map(&:source)
      end

      def report_text(report)
        blocks = [step_lines(report), ignore_lines(ignore_patterns(report))].reject(&:empty?)
        "#{blocks.map { |lines| lines.map { |line| Format.plain(line) }.join("\n") }.join("\n\n")}\n"
      end

      private

      def action(finding)
        finding.suggestions.first || "Look into #{finding.subject || "this finding"}: #{finding.title}."
      end

      def grown_names(report)
        grown = (report.diff&.class_deltas || report.classes).select { |row| row[:delta_count].to_i.positive? }
        (grown + report.suspects).map { |row| row[:name] } + report.holders.map(&:path) + report.findings.map(&:subject)
      end

      def step_lines(report)
        steps = next_steps(report).uniq { |step| step[:action] }
        return no_steps(report) if steps.empty?

        lines = steps.map { |step| "#{step[:code]} (#{step[:severity]}): #{step[:action]}" }
        ["Next steps", *lines.map.with_index(1) { |line, number| "  #{number}. #{line}" }]
      end

      def no_steps(report)
        return ["No findings, so there are no next steps."] if report.verdict == :healthy

        ["No findings, but the run was inconclusive.", *report.limitations.map { |limitation| "  #{limitation}" }]
      end

      def ignore_lines(patterns)
        return [] if patterns.empty?

        ["Classes of tools and code loaders grew too. To ignore them, add to heapscope.yml:", "  ignore_patterns:",
         *patterns.map { |pattern| "    - '#{pattern}'" }]
      end
    end
  end
end
