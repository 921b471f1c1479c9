# frozen_string_literal: true

require_relative "../store/gauge_board"
require_relative "../store/housekeeper"
require_relative "../store/ledger"
require_relative "../store/trace_file"

module HeapScope
  module Tracing
    # Moves this process's window and gauges to a folder. What cannot be written waits for the next try, in totals that
    # are bounded like any others. One thread uses it at a time.
    class Outbox
      # Most important first.
      STEPS = { window: "write traces to", counters: "update the counters in",
                bytes: "update the counters of bytes in", collections: "update the counters of collections in",
                gauges: "update the memory gauges in", tidy: "merge or remove old traces in" }.freeze
      BOOKS = %i[counters bytes collections].zip(TraceStore::Counters::BOOKS).freeze
      # Gauges outlast two late windows, and a little difference between the hosts' clocks.
      GAUGE_WINDOWS = 3
      GAUGE_SLACK_SECONDS = 30

      def initialize
        @waiting = STEPS.except(:gauges, :tidy).transform_values { Native::Totals.new }
        @tidied_hour = @posted = nil
        @failures = {}
      end

      # An interrupt between a write and forgetting what was written would count it twice.
      def flush(folder)
        Thread.handle_interrupt(Object => :never) do
          window = Native::Totals.take_window
          @waiting.each_value { |totals| totals.merge!(window) }
          window.clear
          deliver(:window, folder) { |totals| TraceStore::TraceFile.write_window(folder, totals) }
          BOOKS.each { |step, book| deliver(step, folder) { TraceStore::Ledger.new(folder, book).add(_1) } }
        end
      end

      # An interrupt must not leave a file that `withdraw_gauges` does not know of.
      def post_gauges(folder, window_seconds)
        attempt(:gauges, folder) do
          gauges = TraceStore::Gauges.current or next
          board = TraceStore::GaugeBoard.new(folder)
          seconds = (window_seconds * GAUGE_WINDOWS) + GAUGE_SLACK_SECONDS
          Thread.handle_interrupt(Object => :never) { @posted = board.post(gauges, seconds) }
          board.sweep
        end
      end

      def withdraw_gauges
        File.unlink(@posted) if @posted
      rescue SystemCallError
        nil # They expire by themselves.
      ensure
        @posted = nil
      end

      # Once in each hour.
      def tidy(folder, merge:)
        hour = Time.now.to_i / TraceStore::TraceFile::HOUR
        return if hour == @tidied_hour

        @tidied_hour = hour
        attempt(:tidy, folder) { TraceStore::Housekeeper.new(folder).tidy(merge:) }
      end

      private

      def deliver(step, folder)
        totals = @waiting[step]
        totals.clear if !totals.empty? && attempt(step, folder) { yield totals }
      end

      # Whether the block succeeded. A failure is not logged while this step, or one before it, is known to fail.
      def attempt(step, folder)
        yield
        @failures.delete(step)
        true
      rescue *Guard::FAILURES => e
        unless STEPS.keys[..STEPS.keys.index(step)].intersect?(@failures.keys)
          Guard.log(:warn, "Could not #{STEPS[step]} #{folder}: #{ErrorLine.cause(e)}. " \
                           "This process tries again while it runs.")
        end
        @failures[step] = true
        false
      end
    end
  end
end
