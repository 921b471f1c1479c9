# frozen_string_literal: true

# Turns on all of heapscope, as a user would. The control does not load this file.

$LOAD_PATH.unshift(File.expand_path("../../../lib", __dir__))
require "heapscope"
require "heapscope/middleware"
require "heapscope/sidekiq_middleware"

module Soak
  # Runs the features that an app must call itself, and notes in a file each time that one has done its work.
  module Watching
    HELD_BYTES = 4 << 20
    SPOT_CHECKS = { on_report: ->(_) { note("spot checks") } }.freeze

    class << self
      def note(feature) = File.write("features", "#{feature}\n", mode: "a")

      def monitor
        monitor = HeapScope::Monitor.start(interval: 2)
        Thread.new do
          sleep 1 until monitor.samples.size > 1
          note("monitors")
        end
      end

      def peak
        result = nil
        peak = HeapScope.peak { result = ["x" * HELD_BYTES, yield].last }
        raise "a peak missed #{HELD_BYTES} bytes: #{peak.to_h.except(:curve, :sites)}" if peak.bytes < HELD_BYTES

        note("peaks")
        result
      end
    end
  end
end

Rails.application.configure do
  config.heapscope.merge!(traces: true, trace_rate: 0.3, trace_bytes: true, trace_dir: File.expand_path("traces"),
                          agent: true, record_dir: File.expand_path("records"),
                          record_every: Float(ENV.fetch("SOAK_RECORD_EVERY")))
  config.middleware.use HeapScope::Middleware, sample_rate: 0.005, force_gc: true, **Soak::Watching::SPOT_CHECKS
  config.middleware.use HeapScope::Middleware, sample_rate: 0.05, **Soak::Watching::SPOT_CHECKS
end

Sidekiq.configure_server do |sidekiq|
  sidekiq.server_middleware { _1.add HeapScope::SidekiqMiddleware, sample_rate: 0.1, **Soak::Watching::SPOT_CHECKS }
end
