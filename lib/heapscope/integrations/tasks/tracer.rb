# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:traces. Sends PATHS to the app, traces every request, and shows where each endpoint allocates.
    class Tracer
      CYCLES = 5
      WARMUP = 2

      def initialize(settings, console)
        raise BadInput, "name the requests with PATHS=/posts,/posts/1" unless settings.work == "PATHS"

        @console = console
        @paths = settings.paths
        @host = settings.host
        @cycles = settings.read("CYCLES", :count, CYCLES)
        @warmup = settings.read("WARMUP", :whole, WARMUP)
        @output = Output.new(settings, console, ".json" => :save, ".html" => :save_html)
      end

      def run
        requests = boot
        HeapScope.config.trace_bytes = true
        send_all(requests, "warm-up", @warmup, rate: 0.0)
        Native::Totals.take_window
        send_all(requests, "cycle", @cycles, rate: 1.0)
        traces = Traces.new(Native::Totals.take_window)
        @console.say(text = traces.to_text)
        requests.notes.each { |note| @console.warn(note) }
        @output.save(traces, text)
        requests.failed? ? STATUS[:inconclusive] : 0
      end

      private

      def boot
        @console.progress("booting")
        App.boot
        app = App.rack
        Tracing::RailsSpans.install if defined?(::Rails.application)
        Requests.new(Traces::Middleware.new(app), @paths, origin: App.origin(*@host))
      end

      def send_all(requests, stage, cycles, rate:)
        HeapScope.config.trace_rate = rate
        @console.repeat(stage, cycles) { requests.call }
      end
    end
  end
end
