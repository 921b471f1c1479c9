# frozen_string_literal: true

module HeapScope
  # Lets Ruby report a deadlock in spite of heapscope's threads.
  #
  # Ruby reports one only when every thread waits with no time limit, and not for I/O. So once all the program's threads
  # do, each of heapscope's joins them, and the last one makes Ruby look. The verdict is Ruby's own, so it is never
  # false. The error that it raises sets heapscope's threads going again.
  module Standstill
    # Seconds between one thread's looks at the program.
    LOOK_EVERY = 1.0
    # Seconds for a thread that was switched out on its way into or out of a wait to move on.
    CONFIRM_SECONDS = 0.05

    @app = AppThreads.new
    @own = []
    @waiting = []
    @reported_in = nil

    class << self
      def admit(thread)
        @own.select!(&:alive?)
        @own << thread
        @app.follow
      end

      # The ending thread may just have woken the program, and will not be there to see it move.
      def dismiss(thread)
        @own.delete(thread)
        @app.unfollow if @own.none?(&:alive?)
        lift
      end

      def excuse_next = @app.excuse_next
      def under_way? = !@waiting.empty?

      # Returns at once, unless the program is in a deadlock. Call it only where the thread holds nothing.
      def join_in
        state = @app.deadlock unless @reported_in == Process.pid
        state && sleep(CONFIRM_SECONDS) && state == @app.deadlock ? wait : lift
      end

      # Ends every wait. It takes no lock, so a signal handler may call it.
      def lift = (@waiting.shift&.close until @waiting.empty?)

      private

      def wait
        @waiting << (moved = Queue.new)
        hook = TracePoint.new(:raise, :thread_begin) { |point| notice(point) }
        hook.enable
        moved.pop
      ensure
        hook&.disable
      end

      # After one report, Ruby's count of waiting threads is one too low, and it never makes another.
      def notice(point)
        error = point.raised_exception if point.event == :raise
        @reported_in = Process.pid if error && Format.module_name(error.class) == "fatal"
        lift
      end
    end
  end
  private_constant :Standstill
end
