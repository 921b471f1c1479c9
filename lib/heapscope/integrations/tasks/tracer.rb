# frozen_string_literal: true

module HeapScope
  module Tasks
    # heapscope:traces. Sends PATHS or HAR to the app, traces every request, and shows where each endpoint allocates.
    class Tracer
      CYCLES = 5
      WARMUP = 2

      def initialize(settings, console)
        unless Work::REQUESTS.key?(settings.work)
          raise BadInput, "name the requests with PATHS=/posts,/posts/1 or HAR=visit.har"
        end

        @console = console
        @work = Work.new(settings, console, repeat: 1)
        @cycles = settings.read("CYCLES", :count, CYCLES)
        @warmup = settings.read("WARMUP", :whole, WARMUP)
        @output = Output.new(settings, console, ".json" => :save, ".html" => :save_html)
      end

      def run
        boot
        HeapScope.config.trace_bytes = true
        send_all("warm-up", @warmup, rate: 0.0)
        Native::Totals.take_window
        send_all("cycle", @cycles, rate: 1.0)
        traces = Traces.new(Native::Totals.take_window)
        @console.say(text = traces.to_text)
        @work.missed.each { |note| @console.warn(note) }
        @output.save(traces, text)
        ExitStatus.of(@work.failed? ? :inconclusive : :healthy)
      end

      private

      def boot
        @console.progress("booting")
        @work.boot do |app|
          Tracing::RailsSpans.install if defined?(::Rails.application)
          Traces::Middleware.new(app)
        end
      end

      def send_all(stage, cycles, rate:)
        HeapScope.config.trace_rate = rate
        @console.repeat(stage, cycles) { @work.call }
      end
    end
  end
end
