# frozen_string_literal: true

module HeapScope
  # Times snapshots in this process.
  module Overhead
    NOTE = "Wall-clock time for each snapshot of this process. It grows with the number of objects."
    private_constant :NOTE

    class << self
      def measure_snapshot(mode: :lightweight, runs: 3)
        mode = Arguments.mode!(mode)
        rows = Array.new(Arguments.integer!(:runs, runs, min: 1)) { time(mode) }
        { mode:, runs: rows, avg_seconds: rows.sum { |row| row[:seconds] } / runs, note: NOTE }
      end

      private

      def time(mode)
        started = Clock.now
        snapshot = Collector.new.capture(mode:)
        { seconds: Clock.now - started, duration_ms: snapshot.duration_ms,
          classes: snapshot.class_stats.size }
      end
    end
  end
end
