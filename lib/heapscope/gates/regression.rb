# frozen_string_literal: true

require_relative "regression/figures"
require_relative "regression/comparison"
require_relative "regression/causes"
require_relative "regression/sizes"

module HeapScope
  # Decides whether a run is worse than its baseline, for `Baseline`, the command line and rake alike.
  module Regression
    # The rise in what is retained that is allowed by default.
    THRESHOLD = 0.5
    # The way that paths are written. A baseline without it has those of heapscope 1.0.
    PATH_NAMES = 2

    class << self
      # The verdict that stands for what `Baseline.compare` gave.
      def verdict(outcome)
        return :inconclusive if outcome[:inconclusive]

        outcome[:regression] ? :leaking : :healthy
      end

      # A baseline's contents. `task` has the settings of the rake task that made it, which also accepts its leaks.
      def baseline(report, task: nil)
        figures = Figures.from_report(report)
        leaks = figures.leaks.to_h { |holder| [holder.fingerprint, holder.path] }
        { schema_version: SCHEMA_VERSION, kind: "baseline", created_at: Timestamp.dump(Time.now),
          heapscope_version: VERSION, summary: report.summary, classes: report.classes,
          rss_bytes: report.after&.rss_bytes, heap_live_slots: report.after&.heap_live_slots, **figures.to_h,
          path_names: PATH_NAMES,
          **{ task: task && { **task, leaks: }, sizes: figures.sizes }.compact }
      end
    end
  end
end
