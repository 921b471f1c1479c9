# frozen_string_literal: true

require_relative "baseline/figures"
require_relative "baseline/comparison"

module HeapScope
  # Saves what a run retained, and tells whether a later run retains more.
  module Baseline
    class << self
      # Writes the baseline, and returns `output_path`.
      def create(report_or_path, output_path)
        with_report(report_or_path) { |report| JsonOutput.save(output_path, document(report)) }
      end

      # A regression is a rise of over `threshold` (0.5 is 50%) and of at least 100 objects or 100,000 bytes.
      def compare(baseline_path, report_or_path, threshold: 0.5)
        threshold = Arguments.number!(:threshold, threshold, min: 0).to_f
        saved = JsonFile.read(baseline_path) { |hash| Figures.from_h(hash) }
        with_report(report_or_path) { |report| Comparison.new(saved, Figures.from_report(report), threshold).to_h }
      end

      private

      # What is wrong with a saved report is reported under its file's name.
      def with_report(source)
        source.is_a?(Report) ? yield(source) : JsonFile.read(source) { |hash| yield Report.from_h(hash) }
      end

      def document(report)
        {
          schema_version: SCHEMA_VERSION, kind: "baseline", created_at: Timestamp.dump(Time.now),
          heapscope_version: VERSION, summary: report.summary, classes: report.classes,
          rss_bytes: report.after&.rss_bytes, heap_live_slots: report.after&.heap_live_slots,
          **Figures.from_report(report).to_h
        }
      end
    end
  end
end
