# frozen_string_literal: true

require_relative "cause_words"
require_relative "ending_words"

module HeapScope
  # What a postmortem says about its processes, in order. The text and the page both show this.
  class PostmortemOutline
    SHOWN = 20
    SHOWN_FLIGHTS = 5
    SHOWN_ALIKE = 5
    # Each state's label, and what it says of one process and of several.
    STATES = { killed: ["killed", "was killed", "were killed"],
               crashed: ["crashed", "crashed with an exception", "crashed with exceptions"],
               running: ["running", "is running", "are running"],
               exited: ["clean exit", "exited cleanly", "exited cleanly"] }.freeze
    ABRUPT = %i[killed crashed].freeze
    QUIET = %i[healthy level].freeze
    UNITS = { "day" => 86_400, "hour" => 3600, "minute" => 60 }.freeze

    def initialize(processes, report)
      @processes = processes
      @report = report
    end

    def headline
      *others, last = @processes.map { _1[:state] }.tally.map.with_index do |(state, count), index|
        subject = index.zero? ? Format.plural(count, "process", "processes") : Format.count(count)
        "#{subject} #{happened(state, count)}"
      end
      others.empty? ? last : "#{others.join(", ")}, and #{last}"
    end

    # The processes that ended abruptly or have something to tell, or else all. Each group has those with the same
    # ending and causes. The worst comes first, among the groups and in each.
    def groups
      @groups ||= begin
        telling = @processes.select { |facts| abrupt?(facts) || !QUIET.include?(facts[:causes].first[:kind]) }
        worst_first(telling.any? ? telling : @processes).group_by { story(_1) }.values.first(SHOWN)
      end
    end

    def rest
      count = @processes.size - groups.sum(&:size)
      return if count.zero?

      others = Format.plural(count, "other process", "other processes")
      return "The JSON also has #{others}." if groups.size == SHOWN

      "#{others} had no leak and no peak, and #{count == 1 ? "is" : "are"} not shown."
    end

    def abrupt?(facts) = ABRUPT.include?(facts[:state])
    def state(facts) = STATES.fetch(facts[:state]).first

    def title(group)
      facts, *others = group
      "#{name(facts)}#{" (#{facts[:program]})" unless facts[:program].empty?}" \
        "#{" and #{Format.count(others.size)} like it" if others.any?}"
    end

    # The figures are those of the group's worst.
    def rows(group)
      facts, *others = group
      Layout.filled("End" => EndingWords.new(facts).sentences, "RSS" => rss(facts), "Cluster" => cluster(facts),
                    "Growth" => growth(facts), "In flight" => flights(facts), "Life" => life(facts),
                    "Like it" => (alike(others) if others.any?),
                    "Next" => facts[:causes].flat_map { CauseWords.new(_1, facts).advice }.uniq)
    end

    # The Report has nothing to add to a postmortem with no leak.
    def leaks? = @report.verdict == :leaking

    def to_text
      entries = groups.map { ["#{Format.plain(title(_1))}: #{state(_1.first)}", *Table.labelled(rows(_1))] }
      Layout.text(headline, *entries, rest, leaks? ? @report.to_text.chomp : verdict)
    end

    def verdict
      return "Inconclusive: could not tell why memory grew" if @report.verdict == :inconclusive

      "No leak found"
    end

    private

    def name(facts) = "#{facts[:host]} pid #{facts[:pid]}"

    # A master that only loaded the app may have grown most, so within a state, what a job or a holder took decides.
    def worst_first(processes)
      states = processes.map { _1[:state] }.uniq
      processes.sort_by.with_index do |facts, index|
        [states.index(facts[:state]), -facts[:causes].sum { _1[:name] ? _1[:bytes] : 0 }, index]
      end
    end

    # What the processes of one group have in common.
    def story(facts)
      [*facts.values_at(:state, :program, :error), EndingWords.new(facts).near_limit?,
       facts[:causes].map { _1.values_at(:kind, :name).join(" ") }.sort]
    end

    def alike(others)
      sizes = others.map { _1[:highest_rss_bytes] }.minmax.map { Format.bytes(_1) }.uniq.join(" to ")
      names = Layout.first(others, SHOWN_ALIKE) { |shown| shown.map { name(_1) } }.join(", ")
      ["#{Format.count(others.size)} more #{happened(others.first[:state], others.size)}: #{names}.",
       "RSS there reached #{sizes}, with the same causes. The figures above are those of the worst process."]
    end

    def happened(state, count) = STATES.fetch(state)[count == 1 ? 1 : 2]

    # Each part of the rise with its share, the largest first, and then what has no size.
    def growth(facts)
      answers = facts[:causes].map { [_1[:bytes], CauseWords.new(located(_1), facts).answer] }
      sized, verdicts = answers.partition(&:first)
      sized << [facts[:unexplained_bytes], unexplained(facts)] if sized.any? && unexplained?(facts)
      parts = sized.sort_by.with_index { |(bytes, _), index| [-bytes, index] }
      rows = parts.map { |bytes, text| [Format.percent(bytes, facts[:rise_bytes]), text] }
      Table.columns(rows) + verdicts.map(&:last)
    end

    # Lines are sampled, so another process with the same leak may have the line or the job that this one lacks.
    def located(cause)
      return cause unless cause[:fingerprint]

      same = [cause, *@processes.flat_map { _1[:causes] }.select { _1[:fingerprint] == cause[:fingerprint] }]
      cause.merge(site: same.filter_map { _1[:site] }.first, jobs: same.map { _1[:jobs] }.find(&:any?) || [])
    end

    def unexplained?(facts) = facts[:unexplained_bytes] * 100 > facts[:rise_bytes]

    def unexplained(facts)
      all, early = facts.values_at(:unexplained_bytes, :early_bytes)
      part = early * 10 > all * 9 ? "It" : "Of that, #{Format.bytes(early)}"
      start = " #{part} came before the first capture, when code loads and caches fill." if early * 10 > all
      "No request, job or holder explains #{Format.bytes(all)}.#{start}"
    end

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

    def cluster(facts)
      return unless facts[:pss_bytes]

      last, highest = facts.values_at(:pss_bytes, :highest_pss_bytes).map { Format.bytes(_1) }
      "#{last} of PSS in all its processes#{"; at most #{highest}" if highest != last}"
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
