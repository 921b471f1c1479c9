# frozen_string_literal: true

require_relative "cause_words"

module HeapScope
  # What a postmortem says about its processes, in order. The text and the page both show this.
  class PostmortemOutline
    SHOWN = 20
    SHOWN_FLIGHTS = 5
    STATES = { killed: "no clean exit", running: "running", exited: "clean exit" }.freeze
    QUIET = %i[healthy level].freeze
    UNITS = { "day" => 86_400, "hour" => 3600, "minute" => 60 }.freeze

    def initialize(processes, report)
      @processes = processes
      @report = report
    end

    def headline
      killed, running = %i[killed running].map { |state| @processes.count { |facts| facts[:state] == state } }
      all = Format.plural(@processes.size, "process", "processes")
      "#{killed.zero? ? "None" : Format.count(killed)} of #{all} ended without a clean exit" \
        "#{", and #{Format.count(running)} #{running == 1 ? "is" : "are"} running" if running.positive?}"
    end

    # Those that were killed or have something to tell. If there are none, all.
    def shown
      telling = @processes.select { |facts| facts[:state] == :killed || !QUIET.include?(facts[:causes].first[:kind]) }
      (telling.any? ? telling : @processes).first(SHOWN)
    end

    def rest
      count = @processes.size - shown.size
      return if count.zero?

      what = shown.size == SHOWN ? "only in the JSON" : "not shown: no leak, and no kill"
      "#{Format.plural(count, "other process is", "other processes are")} #{what}."
    end

    def title(facts) = "#{facts[:host]} pid #{facts[:pid]}#{" (#{facts[:program]})" unless facts[:program].empty?}"
    def state(facts) = STATES.fetch(facts[:state])

    def rows(facts)
      sentences = facts[:causes].map { |cause| CauseWords.new(cause, facts) }
      Layout.filled("Cause" => sentences.map(&:answer), "In flight" => flights(facts), "RSS" => rss(facts),
                    "Life" => life(facts), "Next" => sentences.flat_map(&:advice).uniq)
    end

    # The Report has nothing to add to a postmortem with no leak.
    def leaks? = @report.verdict == :leaking

    def to_text
      entries = shown.map { |facts| ["#{Format.plain(title(facts))}: #{state(facts)}", *Table.labelled(rows(facts))] }
      Layout.text(headline, *entries, rest, leaks? ? @report.to_text.chomp : verdict)
    end

    def verdict
      return "Inconclusive: could not tell why memory grew" if @report.verdict == :inconclusive

      "No leak found"
    end

    private

    def duration(seconds)
      unit, size = UNITS.find { |_, length| seconds >= 2 * length } || ["second", 1]
      Format.plural(seconds.fdiv(size).round(seconds < 10 ? 1 : 0), unit)
    end

    def flights(facts)
      Layout.first(facts[:in_flight], SHOWN_FLIGHTS) { |all| all.map { "#{_1[:name]}, for #{duration(_1[:seconds])}" } }
    end

    def rss(facts)
      first, last, highest = facts.values_at(:first_rss_bytes, :rss_bytes, :highest_rss_bytes).map { Format.bytes(_1) }
      limits = { rss_limit: "its limit was", container_limit: "the container's limit was" }
               .filter_map { |key, words| "#{words} #{Format.bytes(facts[key])}" if facts[key] }
      ["#{first} → #{last}  #{Format.sparkline(even(facts[:timeline]))}", ("at most #{highest}" if highest != last),
       *limits].compact.join("; ")
    end

    # The latest ticks lie closer together than the earlier ones.
    def even(timeline)
      step = [timeline.last[:seconds], 0.001].max / (Format::SPARKLINE_WIDTH - 1)
      timeline.group_by { |tick| (tick[:seconds] / step).round }.values.map { |ticks| ticks.map { _1[:rss_bytes] }.max }
    end

    def life(facts)
      "#{duration(facts[:last_seen_at] - facts[:started_at])}, until #{facts[:last_seen_at].strftime("%F %T UTC")}; " \
        "#{Format.plural(facts[:requests], "request or job", "requests and jobs")}; " \
        "#{Format.plural(facts[:captures], "capture")}"
    end
  end
end
