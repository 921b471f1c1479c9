# frozen_string_literal: true

module HeapScope
  class Monitor
    # Builds the Report for a recording. It stands in for the Sampler that RetentionReport reads.
    class Summary
      # Class trends come from at most this many samples, evenly spread, since each must be unpacked.
      ANALYSED_SAMPLES = 60

      def initialize(recording, config:)
        @recording = recording
        @config = config
        @all = recording.snapshots
      end

      def build(**settings)
        metadata = { kind: "monitor", **settings, samples: @all.size, timeline:, alerts:,
                     alert_count: @recording.alert_count }
        return RetentionReport.new(self, config: @config, force_gc: false).build(metadata) if @all.any?

        Report.new(metadata:, inconclusive: true, limitations: ["This process took no samples.", *limitations])
      end

      def snapshots
        return @all if @all.size <= ANALYSED_SAMPLES

        Array.new(ANALYSED_SAMPLES) { |index| @all[index * (@all.size - 1) / (ANALYSED_SAMPLES - 1)] }
      end

      def limitations
        dropped = @recording.taken - @all.size
        [
          *@all.flat_map(&:limitations).uniq,
          ("#{Format.plural(@recording.failed, "sample")} failed." if @recording.failed.positive?),
          ("Only the latest #{@all.size} of #{@recording.taken} samples were kept." if dropped.positive?),
          ("A monitor names no holders. Use retention_test for that." if graph?)
        ].compact
      end

      def graph? = @all.any? && @all.all? { |snapshot| snapshot.census&.fetch(:reachable) }
      def refused? = @all.any? { |snapshot| snapshot.census.nil? }
      def holder_rows = nil
      def paths_checked = nil

      private

      def timeline
        @all.map do |snapshot|
          { time: Timestamp.dump(snapshot.timestamp), rss_bytes: snapshot.rss_bytes,
            live_slots: snapshot.census&.fetch(:objects) || snapshot.heap_live_slots, top_class: snapshot.top_class }
        end
      end

      def alerts = @recording.alerts.map { |alert| alert.to_h.merge(at: Timestamp.dump(alert.at)) }
    end
    private_constant :Summary
  end
end
