# frozen_string_literal: true

module HeapScope
  class Monitor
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
