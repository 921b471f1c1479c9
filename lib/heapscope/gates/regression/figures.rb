# frozen_string_literal: true

module HeapScope
  module Regression
    RATES = %i[objects_per_cycle bytes_per_cycle].freeze

    # What one run retained. `cycles` is set when `holders` are all of its steady growth; `bytes` is nil if unknown.
    # `task` is the section that rake adds to a baseline, and `report` the run itself where it is at hand.
    # `leaked_for` is how many cycles a leak had to raise `objects` and `bytes`, or nil without one.
    # With `has_native`, the holders' rates include native memory, and each leak outside the heap is a holder too.
    Figures = Struct.new(:objects, :bytes, :cycles, :holders, :task, :report, :path_names, :has_native, :leaked_for,
                         :sizes, keyword_init: true) do
      class << self
        def from_report(report, has_native: true)
          diff = report.diff
          raise InvalidReportError, "the report hit a cap, so its figures are incomplete" if report.capped
          raise InvalidReportError, "the report has no snapshots, so it has no figures" unless diff

          objects = diff.surviving_estimate || diff.class_deltas.sum { |row| row[:delta_count] }
          new(objects:, bytes: (diff.heap_bytes_estimate_delta if diff.bytes?), cycles: steady_cycles(report),
              holders: has_native ? with_native(report) : report.holders, report:, has_native:,
              leaked_for: leaked_for(report), sizes: report.sizes)
        end

        # A saved baseline, or a saved report in its place.
        def from_h(hash)
          Schema.validate!(hash)
          raise InvalidReportError, "this is a snapshot, not a baseline" if hash.key?("class_stats")
          return from_report(Report.from_h(hash), has_native: hash.key?("native_leaks")) unless baseline?(hash)

          saved = Shape.read(hash, Shapes::BASELINE)
          objects = saved[:retained_objects_estimate] || Shape.mismatch!("retained_objects_estimate", Numeric, nil)
          new(objects:, bytes: saved_bytes(saved), cycles: saved[:cycles], task: saved[:task],
              path_names: saved[:path_names], has_native: saved[:has_native] || false, leaked_for: saved[:leaked_for],
              holders: saved[:holders].to_a.map { |row| Holder.from_h(row) }, sizes: saved[:sizes])
        end

        private

        def baseline?(hash) = hash["kind"] == "baseline" || hash.key?("retained_objects_estimate")

        def with_native(report)
          held = report.holders.map do |holder|
            Holder.new(**holder.to_h, bytes_per_cycle: holder.bytes_per_cycle + holder.native_bytes_per_cycle)
          end
          native = report.native_leaks.map do |leak|
            Holder.new(path: leak.to_s, fingerprint: leak.fingerprint, bytes_per_cycle: leak.bytes_per_cycle)
          end
          held + native + resources(report)
        end

        def resources(report)
          loose = report.findings.select { |finding| finding.code == OutsideHeap::RESOURCE && !finding.holder }
          loose.map { |finding| Holder.new(path: finding.subject || finding.title) }
        end

        def leaked_for(report) = (cycles_of(report) if report.verdict == :leaking)
        def steady_cycles(report) = (cycles_of(report) if report.summary[:paths_checked] && !report.inconclusive)

        # A long run has fewer samples than cycles. Metadata is the caller's, and may hold anything.
        def cycles_of(report)
          samples = report.retention&.fetch(:samples, nil)
          [samples - 1, *[report.metadata[:cycles]].grep(Integer)].max if samples.is_a?(Integer)
        end

        # HeapScope 0.7 saved 0 for a lightweight run, in which it counted no bytes.
        def saved_bytes(saved)
          bytes = saved[:retained_bytes_estimate]
          sizes = saved[:classes].to_a.map { |row| row[:after_bytes] }
          bytes unless sizes.any? && [bytes, *sizes].all?(0)
        end
      end

      def initialize(objects:, bytes:, **rest)
        super(objects: objects.round.clamp(0..), bytes: bytes&.round&.clamp(0..), **rest)
      end

      # The holders that have a medium or high finding.
      def leaks
        paths = report.findings.select { |finding| listable?(finding) }.map { |finding| path_of(finding) }
        holders.select { |holder| paths.include?(holder.path) }
      end

      # What the holders gain in this many cycles, which leaves out warm-up.
      def steady(cycles)
        objects, bytes = RATES.map { |rate| holders.sum(&rate) * cycles }
        Figures.new(objects:, bytes:, cycles:, holders:, task:, report:, path_names:, has_native:)
      end

      # What it would have retained had it leaked for as long as the other run. Only a leak grows with the cycles.
      def as_long_as(other)
        return self unless leaked_for&.positive? && other.leaked_for

        scale = other.leaked_for.fdiv(leaked_for)
        Figures.new(objects: objects * scale, bytes: bytes&.*(scale), cycles:, holders:, task:, report:, path_names:,
                    has_native:)
      end

      def to_h
        { retained_objects_estimate: objects, retained_bytes_estimate: bytes, cycles:, leaked_for:, has_native:,
          holders: holders.map { |holder| holder.to_h.slice(:fingerprint, :path, *RATES) } }
      end

      private

      # An older baseline could not have listed a leak outside the heap.
      def listable?(finding) = finding.severity != :low && (has_native || !OutsideHeap.finding?(finding))
      def path_of(finding) = finding.holder&.path || (finding.subject if OutsideHeap.finding?(finding))
    end
  end
end
