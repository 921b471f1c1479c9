# frozen_string_literal: true

module HeapScope
  module Records
    # Decides when the recorder records lines and captures. It is told the time, so it reads no clock.
    class Schedule
      State = Struct.new(:time, :rss, :requests)

      # The first capture is early, so that a process that dies young has one to compare with.
      FIRST_SECONDS = 60
      # Lines are recorded for this long before each capture, and for at most half of the time.
      WINDOW_SECONDS = 10
      RISE_BYTES = 512 << 10
      # A fall of RSS by more than this lowers the mark that it must rise above.
      RIPPLE_BYTES = 8 << 20
      # The shares of `rss_limit` at which RSS is near it, and no longer near.
      NEAR = 0.85
      FAR = 0.75
      # A trend needs this many captures, and a rest counts after this many intervals.
      TREND = 3

      def initialize(every, rss_limit)
        @every = every
        @rss_limit = rss_limit
        @window = [every / 2, WINDOW_SECONDS].min
        @captures = 0
        @first = @last = @mark = @due = @opened = nil
        @was_near = @was_level = false
      end

      # :wait, :record, :capture, or :overdue if the capture has waited for so long that its lines should be given up.
      def step(now)
        @mark = [@mark || now.rss, now.rss + RIPPLE_BYTES].min
        @due ||= now.time + [@every, FIRST_SECONDS].min
        @opened ||= now.time if now.time >= @due - @window && (rising?(now) || rested?(now))
        @was_near &&= now.rss >= FAR * @rss_limit
        phase(now)
      end

      def rising?(now) = now.rss >= @mark + RISE_BYTES

      # Also for a capture that failed, which is not tried again before the next is due.
      def captured(now)
        @was_level = !rising?(now)
        @was_near = near?(now)
        @mark = now.rss
        @due = now.time + @every
        @opened = nil
        @captures += 1
        @first ||= now
        @last = now
      end

      private

      def phase(now)
        open_for = @opened && (now.time - @opened)
        return :overdue if open_for && open_for > (2 * @window) + 1
        return :capture if (near?(now) && !@was_near) || (open_for && open_for >= @window)

        open_for ? :record : :wait
      end

      def near?(now) = !@rss_limit.nil? && now.rss >= NEAR * @rss_limit

      # One more capture, after much work without a rise, tells a cache that has filled from a leak.
      def rested?(now)
        return false if @was_level || @captures < TREND || now.time - @last.time < TREND * @every

        now.requests - @last.requests > @last.requests - @first.requests
      end
    end
  end
end
