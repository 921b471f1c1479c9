# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that give a report: prints it, saves it, and turns it into an exit status.
    module Reporting
      private

      # The report is printed first, so that a file that cannot be written does not lose the run.
      def deliver(report, &text)
        console.result(report, &text || proc { report.to_text })
        save(report, output: :save, html: :save_html, markdown_out: :save_markdown)
        gate(report.findings)
      end

      # For commands that look for a leak: a run that could not tell must not pass for a healthy one.
      def deliver_verdict(report, &)
        status = deliver(report, &)
        CI.annotations(report).each { |line| console.aside(line) }
        status == EXIT_OK && report.verdict == :inconclusive ? EXIT_CAPABILITY : status
      end

      # `writers` has the report's method for each option.
      def save(report, **writers)
        options.slice(*writers.keys).compact.each do |key, path|
          report.public_send(writers.fetch(key), path)
          saved(path)
        end
      end

      def gate(findings)
        asked = [options[:fail_on], (:medium if options[:fail_on_medium]), (:high if options[:fail_on_high])]
        lowest = (Options::LEVELS & asked).first
        lowest && at_least(lowest, findings).any? ? EXIT_REGRESSION : EXIT_OK
      end

      def at_least(level, findings)
        findings.select { |finding| Findings::SEVERITY_WEIGHT[finding.severity] >= Findings::SEVERITY_WEIGHT[level] }
      end
    end
    private_constant :Reporting
  end
end
