# frozen_string_literal: true

require_relative "packed_snapshot"

module HeapScope
  class Monitor
    # One process's latest samples and alerts. Only the monitor's thread writes to it.
    class Recording
      # The table of names starts afresh when it is this many times the classes alive, so that it stays bounded too.
      STALE_NAMES = 4

      # `taken`, `failed` and `alert_count` include what is no longer kept.
      attr_reader :pid, :taken, :failed, :alert_count

      def initialize(mode:, limit:, alarm:)
        @mode = mode
        @limit = limit
        @alarm = alarm
        @pid = Process.pid
        @snapshots = []
        @alerts = []
        @names = {}
        @taken = @failed = @alert_count = 0
      end

      # Copies, so that rows which a caller unpacks go when the caller is done with them.
      def snapshots = @snapshots.dup.map(&:dup)
      def alerts = @alerts.dup

      def sample
        @failed += 1 unless Guard.run("A monitor sample") { add(capture) }
      end

      private

      def capture
        snapshot = Sampler.open(mode: @mode, force_gc: false, graph: @mode == :deep, config: HeapScope.config) do |run|
          run.snapshot(run.sample)
        end
        @names = {} if @names.size > STALE_NAMES * snapshot.class_stats.size
        PackedSnapshot.new(snapshot, @names, @snapshots.sum(&:footprint))
      end

      def add(snapshot)
        previous = @snapshots.last
        keep(@snapshots, snapshot)
        @taken += 1
        @alarm.alerts(Diff.new(previous, snapshot)).each { |alert| announce(alert) } if @alarm && previous
        snapshot
      end

      def announce(alert)
        keep(@alerts, alert)
        @alert_count += 1
        Guard.log(:warn, alert.message)
      end

      def keep(list, item)
        list.shift if list.size == @limit
        list << item
      end
    end
    private_constant :Recording

    # Finds spikes from one sample to the next.
    class Alarm
      def initialize(rss_bytes:, live_slots:)
        @rss_bytes = rss_bytes
        @live_slots = live_slots
      end

      def alerts(diff)
        rss_delta = diff.rss_delta
        live_delta = diff.heap_live_delta
        spikes(rss_delta, live_delta).map do |kind, message|
          Alert.new(at: diff.after.timestamp, kind:, message:, rss_delta:, live_delta:)
        end
      end

      private

      def spikes(rss, live)
        {
          rss_spike: ("RSS rose by #{Format.bytes(rss)} between two samples." if over?(rss, @rss_bytes)),
          live_slots_spike: ("Objects rose by #{Format.count(live)} between two samples." if over?(live, @live_slots))
        }.compact
      end

      def over?(delta, limit) = !delta.nil? && delta.positive? && delta >= limit
    end
    private_constant :Alarm
  end
end
