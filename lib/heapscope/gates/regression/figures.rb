# frozen_string_literal: true

module HeapScope
  module Baseline
    # What one run retained. `cycles` is set when `holders` are all of its steady growth; `bytes` is nil if unknown.
    class Figures
      SAVED = %i[fingerprint path objects_per_cycle bytes_per_cycle].freeze

      attr_reader :objects, :bytes, :cycles, :holders

      class << self
        def from_report(report)
          diff = report.diff
          raise InvalidReportError, "the report hit a cap, so its figures are incomplete" if report.capped
          raise InvalidReportError, "the report has no snapshots, so it has no figures" unless diff

          objects = diff.surviving_estimate || diff.class_deltas.sum { |row| row[:delta_count] }
          new(objects, (diff.heap_bytes_estimate_delta if diff.bytes?), steady_cycles(report), report.holders)
        end

        # A saved baseline, or a saved report in its place.
        def from_h(hash)
          Schema.validate!(hash)
          raise InvalidReportError, "this is a snapshot, not a baseline" if hash.key?("class_stats")
          return from_report(Report.from_h(hash)) unless baseline?(hash)

          saved = Shape.read(hash, Shapes::BASELINE)
          objects = saved[:retained_objects_estimate] || Shape.mismatch!("retained_objects_estimate", Numeric, nil)
          new(objects, saved_bytes(saved), saved[:cycles], saved[:holders].to_a.map { |row| Holder.from_h(row) })
        end

        private

        def baseline?(hash) = hash["kind"] == "baseline" || hash.key?("retained_objects_estimate")

        def steady_cycles(report)
          samples = report.retention&.fetch(:samples, nil)
          samples - 1 if samples.is_a?(Integer) && report.summary[:paths_checked] && !report.inconclusive
        end

        # HeapScope 0.7 saved 0 for a lightweight run, in which it counted no bytes.
        def saved_bytes(saved)
          bytes = saved[:retained_bytes_estimate]
          sizes = saved[:classes].to_a.map { |row| row[:after_bytes] }
          bytes unless sizes.any? && [bytes, *sizes].all?(0)
        end
      end

      def initialize(objects, bytes, cycles, holders)
        @objects = objects.round.clamp(0..)
        @bytes = bytes&.round&.clamp(0..)
        @cycles = cycles
        @holders = holders
      end

      # What the holders gain in this many cycles, which leaves out warm-up.
      def steady(cycles)
        Figures.new(holders.sum(&:objects_per_cycle) * cycles, holders.sum(&:bytes_per_cycle) * cycles, cycles, holders)
      end

      def to_h
        { retained_objects_estimate: objects, retained_bytes_estimate: bytes, cycles:,
          holders: holders.map { |holder| holder.to_h.slice(*SAVED) } }
      end
    end
    private_constant :Figures
  end
end
