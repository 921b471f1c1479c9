# frozen_string_literal: true

module HeapScope
  # A leak hunt whose summary also says how much the single runs vary.
  module Experiment
    class << self
      def run(block, runs:, metadata:, **options)
        hunt = LeakHunt.new(cycles: Arguments.integer!(:runs, runs, min: 1), **options)
        metadata = { kind: "experiment", runs: }.merge(Arguments.metadata!(metadata))
        hunt.run(block, metadata:) do |report, all, sampler|
          diffs = sampler.snapshots.each_cons(2).map { |before, after| Diff.new(before, after) }
          report.build(all, summary: { runs:, retained_objects: spread(diffs.filter_map(&:surviving_estimate)),
                                       rss_delta: spread(diffs.filter_map(&:rss_delta)) })
        end
      end

      private

      # The 95th percentile is by nearest rank, and the variance is the population's.
      def spread(values)
        return if values.empty?

        sorted = values.sort
        mean = values.sum.fdiv(values.size)
        { min: sorted.first, max: sorted.last, median: median(sorted), p95: sorted[(values.size * 0.95).ceil - 1],
          mean:, variance: values.sum { |value| (value - mean)**2 } / values.size }
      end

      def median(sorted) = (sorted[(sorted.size - 1) / 2] + sorted[sorted.size / 2]) / 2.0
    end
  end
  private_constant :Experiment
end
