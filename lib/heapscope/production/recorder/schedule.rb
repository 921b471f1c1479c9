# frozen_string_literal: true

module HeapScope
  module Records
    # Decides when the recorder records lines and captures. It is told the time, so it reads no clock.
    class Schedule
      # `pss` is that of the process's whole cluster, or nil.
      State = Struct.new(:time, :rss, :requests, :pss)

      # The first capture is early, so that a process that dies young has one to compare with.
      FIRST_SECONDS = 60
      # Lines are recorded for this long before each capture, and for at most half of the time.
      WINDOW_SECONDS = 10
      RISE_BYTES = 512 << 10
      # A fall of RSS by more than this lowers the mark that it must rise above.
      RIPPLE_BYTES = 8 << 20
      # The shares of `rss_limit` at which a size is near it, and no longer near.
      NEAR = 0.85
      FAR = 0.75
      # A trend needs this many captures, and a rest counts after this many intervals.
      TREND = 3

      def initialize(every, rss_limit, start)
        @every = every
        @rss_limit = rss_limit
        @window = [every / 2, WINDOW_SECONDS].min
        @captures = 0
        @mark = start.rss
        @due = @warm_at = start.time + [every, FIRST_SECONDS].min
        @sizes = %i[rss]
        @first = @last = @opened = nil
        @near = @was_near = []
        @was_level = false
      end

      # :wait, :record, :capture, or :overdue if the capture has waited for so long that its lines should be given up.
      def step(now)
        follow(now)
        open_window(now) unless @opened || now.time < @due - @window
        step = @opened ? in_window(now.time - @opened) : :wait
        step != :overdue && (@near - @was_near).any? ? :capture : step
      end

      def rising?(now) = now.rss >= @mark + RISE_BYTES

      # Also for a capture that failed, which is not tried again before the next is due.
      def captured(now)
        @was_near |= @near
        @mark = now.rss
        @due = now.time + @every
        @opened = nil
        @captures += 1
        @first ||= now
        @last = now
      end

      private

      # A size that swings around the limit gets at most one capture for that in each interval.
      def follow(now)
        @mark = [@mark, now.rss + RIPPLE_BYTES].min
        @sizes |= %i[pss] if cluster_fits?(now)
        @near = reaching(NEAR, now)
        @was_near &= reaching(FAR, now) if @was_near.any? && now.time - @last.time >= @every
      end

      # The limit may be each process's or the cluster's. It cannot be the cluster's if that is past it once warm.
      def cluster_fits?(now) = @rss_limit && now.pss && now.time >= @warm_at && now.pss < NEAR * @rss_limit

      def reaching(share, now) = @sizes.select { @rss_limit && now[_1].to_i >= share * @rss_limit }

      def open_window(now)
        return unless rising?(now) || rested?(now)

        @opened = now.time
        @was_level = !rising?(now)
      end

      def in_window(seconds)
        return :record if seconds < @window

        seconds > (2 * @window) + 1 ? :overdue : :capture
      end

      # One more capture, after much work without a rise, tells a cache that has filled from a leak.
      def rested?(now)
        return false if @was_level || @captures < TREND || now.time - @last.time < TREND * @every

        now.requests - @last.requests > @last.requests - @first.requests
      end
    end
  end
end
