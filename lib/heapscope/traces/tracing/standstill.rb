# frozen_string_literal: true

module HeapScope
  module Tracing
    # Ruby reports a deadlock only when every thread waits with no time limit, which a thread that ticks never does. So
    # that thread waits in the same way once all the others do, and Ruby then decides as it would have without it.
    # Ending the thread would not do: Ruby does not look again when one ends.
    class Standstill
      # Only this tells such a wait from `sleep` or I/O.
      DESCRIBE = Thread.instance_method(:to_s)
      # A thread that has just been handed a Mutex looks stuck until it runs.
      CONFIRM_SECONDS = 0.1

      def initialize
        @moved = Queue.new
        @waiting = false
      end

      # Returns at once, unless every other thread is stuck. Then it waits for `lift`.
      def join_in
        return unless stuck? && sleep(CONFIRM_SECONDS)

        @waiting = true
        @moved.pop if stuck?
      ensure
        @waiting = false
        @moved.clear
      end

      # For a program that goes on after all. It never waits or allocates.
      def lift
        return unless @waiting

        @waiting = false
        @moved << true
      end

      private

      def stuck?
        !Thread.ignore_deadlock &&
          (Thread.list - [Thread.current]).all? { |thread| DESCRIBE.bind_call(thread).b.end_with?(" sleep_forever>") }
      end
    end
  end
end
