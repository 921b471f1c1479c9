# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that give a report: prints it, saves it, and turns it into an exit status.
    module Reporting
      private

      def deliver(report, &)
        publish(report, &)
        gate(report.findings)
      end

      # For commands whose status is their verdict. `fail_on` is the level that fails if no flag names one.
      def deliver_verdict(report, fail_on: :medium, &text)
        publish(report, &text)
        CI.annotations(report).each { |line| console.aside(line) }
        return ExitStatus.of(:leaking) if fails?(report.findings, asked_level || fail_on)

        ExitStatus.of(report.verdict == :inconclusive ? :inconclusive : :healthy)
      end

      # The report is printed first, so that a file that cannot be written does not lose the run.
      def publish(report, &text)
        console.result(report, &text || proc { report.to_text })
        save(report, output: :save, html: :save_html, markdown_out: :save_markdown)
      end

      # For before a run that takes minutes.
      def check_writable
        path = options.values_at(:output, :html).compact.find { !AtomicFile.writable?(_1) }
        raise UsageError, "cannot write #{path}" if path
      end

      # `writers` has the report's method for each option.
      def save(report, **writers)
        options.slice(*writers.keys).compact.each do |key, path|
          saving(path) { report.public_send(writers.fetch(key), path) }
        end
      end

      def gate(findings) = fails?(findings, asked_level || :none) ? EXIT_REGRESSION : EXIT_OK
      def fails?(findings, level) = level != :none && at_least(level, findings).any?

      def asked_level
        asked = [options[:fail_on], (:medium if options[:fail_on_medium]), (:high if options[:fail_on_high])]
        ([*Options::LEVELS, :none] & asked).first
      end

      def at_least(level, findings)
        findings.select { |finding| Findings::SEVERITY_WEIGHT[finding.severity] >= Findings::SEVERITY_WEIGHT[level] }
      end
    end
    private_constant :Reporting
  end
end
