# frozen_string_literal: true

require_relative "../recorder/record"
require_relative "captures"
require_relative "leaks"

module HeapScope
  module Records
    # One recorded process, as read back.
    class Life
      # A timeline has about 160 KB.
      MAX_TIMELINE_BYTES = 4 << 20
      # What grew once is worth naming if it is this much of the rise of RSS. Requests in flight always hold a little.
      NOTABLE_SHARE = 0.2

      class << self
        # Nil if neither its timeline nor any capture can be read. The block is told of all that is skipped.
        def open(record, tries = 2, &skip)
          HeapSeries.open do |series|
            captures = Captures.new(record, series, &skip)
            text = checked_timeline(record, &skip) || captures.as_timeline
            new(record, text, captures) if text
          end
        rescue InvalidReportError
          # A living process has thinned away a capture that had to be read again.
          tries > 1 ? self.open(record, tries - 1, &skip) : raise
        end

        def read(record) = File.binread(record.timeline, MAX_TIMELINE_BYTES) || ""
        def parse(text) = Native::Timeline.read(text)

        private

        def checked_timeline(record)
          text = read(record)
          damaged = parse(text)[:damaged]
          yield "#{Format.plural(damaged, "damaged line")} of #{record.timeline}" if damaged.positive?
          text
        rescue InvalidReportError, SystemCallError => e
          yield "#{record.timeline}: #{e.message}"
          nil
        end
      end

      # The Report of its captures, if they are enough for a trend.
      attr_reader :report

      def initialize(record, text, captures)
        @record = record
        @text = text
        @timeline = Life.parse(text)
        @count = captures.size
        @times = captures.times
        @memory = captures.memory
        found = captures.report(Native::Timeline.work(text, @times))
        @report = found if @count > 2
        @grew_once = @count == 2 ? found.holders : []
      end

      def name = "#{@timeline[:host]} pid #{@timeline[:pid]}"

      # A container's pid comes again at each restart.
      def full_name = "#{name} from #{Timestamp.dump(time(0))}"

      def seen_within?(seconds) = !ending && (Time.now - time(last[:age])).abs < seconds

      def moved?
        Life.parse(Life.read(@record))[:ticks].last[:age] > last[:age]
      rescue InvalidReportError, SystemCallError
        false
      end

      def facts(running:)
        { **@timeline.slice(:host, :pid, :program, :rss_limit, :container_limit, :every),
          state: ending || (running ? :running : :killed), error: @timeline[:crash],
          started_at: time(0), last_seen_at: time(last[:age]), **rss,
          requests: last[:requests], captures: @count, last_failure: @timeline[:note], in_flight:, **account,
          folder: Format.utf8(@record.path), timeline: }
      end

      private

      def ticks = @timeline[:ticks]
      def last = ticks.last
      def time(age) = Time.at(@timeline[:started_at] + age).utc

      def ending = @timeline[:crash] ? :crashed : (:exited if @record.exited?)

      def timeline = ticks.map { { seconds: _1[:age], rss_bytes: _1[:high], pss_bytes: _1[:pss] }.compact }

      def rss
        { first_rss_bytes: ticks.first[:rss], rss_bytes: last[:rss], highest_rss_bytes: ticks.map { _1[:high] }.max,
          pss_bytes: last[:pss], highest_pss_bytes: ticks.filter_map { _1[:pss] }.max }
      end

      def in_flight
        @timeline[:flights].map { { name: _1[:name], seconds: [last[:age] - _1[:age], 0].max.round(3) } }
      end

      def account
        leaks = Leaks.of(report, @count)
        found = { times: @times, is_healthy: report&.verdict == :healthy, memory: @memory,
                  leaks: leaks.map { { bytes: _1[:bytes], jobs: _1[:jobs] } } }
        account = Native::Timeline.account(@text, found)
        { rise_bytes: account[:rise], causes: account[:causes].map { detailed(_1, leaks) },
          unexplained_bytes: account[:unexplained], early_bytes: account[:early] }
      end

      def detailed(cause, leaks)
        case (kind = cause[:kind].to_sym)
        when :leak then leaks[cause[:index]].merge(cause.slice(:bytes))
        when :peak then { **cause.except(:age, :is_late), kind:, late_site: cause[:is_late], at: time(cause[:age]) }
        when :unknown then { kind:, grew: large_gains, doubts: report&.limitations.to_a }
        when :healthy then { kind:, filling: }.compact
        else cause.merge(kind:)
        end
      end

      def filling = (report.filling.map { { name: _1.path, **_1.bound } } if report.filling.any?)

      def large_gains
        rise = last[:rss] - ticks.first[:rss]
        @grew_once.select { |holder| holder.bytes_per_cycle >= rise * NOTABLE_SHARE }.map(&:path)
      end
    end
  end
end
