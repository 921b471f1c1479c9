# frozen_string_literal: true

module Soak
  # Starts children and waits for any child, as a supervisor does. One thread does so at a time, and each child ends
  # before the next starts, so an app that has no other children always gets the same answer.
  module Children
    LOCK = Mutex.new

    class << self
      def count_signals
        @signals = @started = 0
        trap("CHLD") { @signals += 1 }
      end

      # The block starts a child and gives its pid.
      def wait(&)
        LOCK.synchronize do
          pid = start(&)
          describe([pid], [[Process.wait, Process.last_status]])
        end
      end

      def waitall(count, &)
        LOCK.synchronize { describe(Array.new(count) { start(&) }, Process.waitall) }
      end

      private

      # Two signals that are pending at once count as one, so this waits for the child's.
      def start
        before = @signals
        pid = yield
        @started += 1
        sleep 0.005 while @signals == before
        pid
      end

      def describe(pids, reaped)
        { children: reaped.map { |pid, status| pids.include?(pid) ? status.to_s.sub(/pid \d+ /, "") : "a stranger" },
          stray_signals: @signals - @started }
      end
    end
  end
end
