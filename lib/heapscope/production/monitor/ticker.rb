# frozen_string_literal: true

module HeapScope
  class Monitor
    # The monitor's thread. It takes every sample, the first and last too, so each sees the same threads.
    class Ticker
      # How soon `stop` signals again, in case the thread was not yet waiting.
      RESIGNAL_SECONDS = 0.02

      def initialize(interval, recording)
        @interval = interval
        @recording = recording
        @lock = Mutex.new
        @wake = ConditionVariable.new
        @started = Queue.new
        @stopping = false
        @thread = nil
      end

      def start
        # A thread inherits its creator's interrupt mask, and a masked one would keep the process from exiting.
        @thread = Thread.new { Thread.handle_interrupt(Object => :immediate) { run } }
        @started.pop
      end

      # False in a forked child, where the thread is gone.
      def running? = @thread&.alive? || false

      # Takes no lock, which a signal handler may not.
      def stop
        @stopping = true
        return unless running?

        @wake.signal
        @wake.signal until @thread.join(RESIGNAL_SECONDS)
      end

      private

      def run
        Thread.current.name = "heapscope-monitor"
        @recording.sample
        @started.close
        loop { break unless tick }
      ensure
        @started.close
      end

      # The wait starts when a sample ends, so a slow sample never starves the program.
      def tick
        @lock.synchronize { @wake.wait(@lock, @interval) unless @stopping }
        last = @stopping
        @recording.sample
        !last
      end
    end
    private_constant :Ticker
  end
end
