# frozen_string_literal: true

module HeapScope
  # How a recorded process ended, and whether anything shows that memory was the reason.
  class EndingWords
    # A killer counts more than RSS, and the last entry of a timeline is a moment old.
    NEAR_SHARE = 0.75
    # A watchdog may act on what it read this many seconds before.
    LAST_SECONDS = 30
    LIMITS = { rss_limit: "its limit", container_limit: "the container's limit" }.freeze
    SILENT = "It stopped without warning, as after SIGKILL or a crash of Ruby itself."
    NO_LIMIT = "No memory limit is known, so nothing here shows that memory was the reason."

    def initialize(facts)
      @facts = facts
      @limits = LIMITS.filter_map { |key, name| [name, facts[key]] if facts[key] }
    end

    def sentences
      case @facts[:state]
      when :killed then [SILENT, near || far]
      when :crashed then ["An exception ended it: #{@facts[:error]}.", *near]
      when :exited then [*near]
      else []
      end
    end

    private

    def tightest = @limits.min_by(&:last)

    def rss
      from = @facts[:timeline].last[:seconds] - LAST_SECONDS
      @facts[:timeline].filter_map { _1[:rss_bytes] if _1[:seconds] >= from }.max
    end

    def share
      name, bytes = tightest
      "Near the end, its RSS reached #{Format.percent(rss, bytes)} of #{name} of #{Format.bytes(bytes)}"
    end

    def near
      return unless tightest && rss >= NEAR_SHARE * tightest.last

      "#{share}#{", so memory is the likely reason" if @facts[:state] == :killed}."
    end

    def far
      return NO_LIMIT unless tightest

      others = ", unless other processes filled the container" if @facts[:container_limit]
      "#{share}, so memory is unlikely to be the reason#{others}."
    end
  end
  private_constant :EndingWords
end
