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
        @thread = OwnThread.run("monitor") { run }
        @started.pop
      end

      # False in a forked child, where the thread is gone.
      def running? = @thread&.alive? || false

      # Takes no lock, which a signal handler may not.
      def stop
        @stopping = true
        return unless running?

        wake
        wake until @thread.await(RESIGNAL_SECONDS)
      end

      private

      def wake
        Standstill.lift
        @wake.signal
      end

      def run
        @recording.sample
        @started.close
        loop { break unless tick }
      ensure
        @started.close
      end

      # The wait starts when a sample ends, so a slow sample never starves the program.
      def tick
        OwnThread.rest(@interval) do |slice|
          @lock.synchronize { @wake.wait(@lock, slice) unless @stopping }
          @stopping
        end
        last = @stopping
        @recording.sample
        !last
      end
    end
    private_constant :Ticker
  end
end
