# frozen_string_literal: true

require_relative "monitor/recording"
require_relative "monitor/summary"
require_relative "monitor/ticker"

module HeapScope
  # Samples this process from a background thread, and keeps the latest `max_samples`. It never runs the GC.
  class Monitor
    Sample = Struct.new(:at, :snapshot, keyword_init: true) do
      def initialize(at: nil, snapshot: nil) = super
    end

    Alert = Struct.new(:at, :kind, :message, :rss_delta, :live_delta, keyword_init: true) do
      def initialize(at: nil, kind: nil, message: nil, rss_delta: nil, live_delta: nil) = super
    end

    attr_reader :interval, :mode

    def self.start(**options) = new(**options).start

    def initialize(interval: 10, mode: :lightweight, max_samples: 1000, alert: false,
                   rss_alert_bytes: 25 * 1024 * 1024, live_alert_slots: 80_000)
      @interval = Arguments.number!(:interval, interval)
      Arguments.reject!(:interval, "a number of seconds above 0", interval) unless interval.positive?
      @mode = Arguments.mode!(mode || HeapScope.config.mode)
      @max_samples = Arguments.integer!(:max_samples, max_samples, min: 1)
      alarm = Alarm.new(rss_bytes: Arguments.number!(:rss_alert_bytes, rss_alert_bytes, min: 0),
                        live_slots: Arguments.number!(:live_alert_slots, live_alert_slots, min: 0))
      @alarm = (alarm if Arguments.boolean!(:alert, alert))
      @recording = @ticker = nil
    end

    # Returns once the first sample is taken. Does nothing if the monitor is running.
    def start
      @ticker = Ticker.new(interval, recording).tap(&:start) unless @ticker&.running?
      self
    end

    # Takes a last sample, ends the thread and gives the Report. It may be called from a signal handler.
    def stop
      @ticker&.stop
      # The first Report loads code, which a signal handler may leave only to another thread.
      on_another_thread { finish_report }
    end

    # The Report for the samples so far. The monitor keeps running.
    def finish_report = Summary.new(recording, config: HeapScope.config).build(interval:, mode:)

    def samples = recording.snapshots.map { |snapshot| Sample.new(at: snapshot.timestamp, snapshot:) }
    def alerts = recording.alerts

    # Whether spikes raise alerts.
    def alert? = !@alarm.nil?

    def inspect = "#<#{self.class} #{mode} every #{interval} s, #{@ticker&.running? ? "running" : "stopped"}>"

    private

    def on_another_thread
      result = failure = nil
      OwnThread.run("report") do
        result = yield
      rescue *Guard::FAILURES => e
        failure = e
      end.await
      failure ? raise(failure) : result
    end

    # A forked child has no use for its parent's samples.
    def recording
      @recording = Recording.new(mode:, limit: @max_samples, alarm: @alarm) unless @recording&.pid == Process.pid
      @recording
    end
  end
end
