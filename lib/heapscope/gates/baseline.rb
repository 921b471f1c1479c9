# frozen_string_literal: true

module HeapScope
  # Saves what a run retained, and tells whether a later run retains more.
  module Baseline
    class << self
      # Writes the baseline, and returns `output_path`.
      def create(report_or_path, output_path)
        with_report(report_or_path) { |report| JsonOutput.save(output_path, Regression.baseline(report)) }
      end

      # A regression is a rise of over `threshold` (0.5 is 50%) that passes the core's floor. With a baseline that rake
      # wrote, so is any leak that it does not list, and a size that rose by over `size_threshold`. That follows a
      # `threshold` that is given.
      def compare(baseline_path, report_or_path, threshold: nil, size_threshold: threshold)
        thresholds = { threshold: threshold || Regression::THRESHOLD,
                       size_threshold: size_threshold || Regression::Sizes::THRESHOLD }
                     .map { |name, value| Arguments.number!(name, value, min: 0).to_f }
        saved = JsonFile.read(baseline_path) { |hash| Regression::Figures.from_h(hash) }
        current = with_report(report_or_path) { Regression::Figures.from_report(_1, has_native: saved.has_native) }
        Regression::Comparison.new(saved, current, *thresholds).to_h
      end

      private

      # What is wrong with a saved report is reported under its file's name.
      def with_report(source)
        source.is_a?(Report) ? yield(source) : JsonFile.read(source) { |hash| yield Report.from_h(hash) }
      end
    end
  end
end
