# frozen_string_literal: true

module HeapScope
  # How a recorded process ended, and whether anything shows that memory was the reason.
  class EndingWords
    # A killer counts more than RSS, and the last entry of a timeline is a moment old.
    NEAR_SHARE = 0.75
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

    def share
      name, bytes = tightest
      "Its RSS was #{Format.percent(@facts[:rss_bytes], bytes)} of #{name} of #{Format.bytes(bytes)}"
    end

    def near
      return unless tightest && @facts[:rss_bytes] >= NEAR_SHARE * tightest.last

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
