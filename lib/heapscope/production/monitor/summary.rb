# frozen_string_literal: true

module HeapScope
  class Monitor
    # Builds the Report for a recording.
    class Summary
      # Class trends come from at most this many samples, evenly spread, since each must be unpacked.
      ANALYSED_SAMPLES = 60

      def initialize(recording, config:)
        @recording = recording
        @taken = recording.taken
        @all = recording.snapshots
        @config = config.dup.tap { |copy| copy.ignored_classes.concat(explained_by_sampling) }
      end

      def build(**settings)
        metadata = { kind: "monitor", **settings, samples: @all.size, timeline:, alerts:,
                     alert_count: @recording.alert_count }
        analyse(metadata).tap { |report| report.limitations.concat(limitations) }
      end

      private

      def graph? = @all.all? { |snapshot| snapshot.census&.fetch(:reachable) }

      def analyse(metadata)
        return ReportBuilder.new.doubt("This process has no samples.").build(metadata) if @all.empty?

        snapshots = spread(@all)
        diagnosis = Diagnosis.of(snapshots, config: @config, repeats: true, work: snapshots.map { _1.timestamp.to_f })
        RetentionReport.new(snapshots, diagnosis, force_gc: false, config: @config).build(metadata)
      end

      def explained_by_sampling
        return [] if graph?

        @all.last.class_stats.keys.select do |name|
          own, = Native.own_garbage(name)
          own.positive? && @all.last.class_count(name) - @all.first.class_count(name) <= own * @all.size
        end
      end

      def spread(all)
        return all if all.size <= ANALYSED_SAMPLES

        Array.new(ANALYSED_SAMPLES) { |index| all[index * (all.size - 1) / (ANALYSED_SAMPLES - 1)] }
      end

      def limitations
        {
          "#{Format.plural(@recording.failed, "sample")} failed." => @recording.failed.positive?,
          "Only the latest #{@all.size} of #{@taken} samples were kept." => @taken > @all.size,
          "Each sample leaves a few dozen objects as garbage, which count until a GC." => !graph? && @all.last.census,
          "A monitor names no holders. Use retention_test for that." => @all.any? && graph?
        }.select { |_, applies| applies }.keys
      end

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
