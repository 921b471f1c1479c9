# frozen_string_literal: true

module HeapScope
  # How a recorded process ended, and whether anything shows that memory was the reason.
  class EndingWords
    # A killer counts more than RSS, and the last entry of a timeline is a moment old.
    NEAR_SHARE = 0.75
    # A watchdog may act on what it read this many seconds before.
    LAST_SECONDS = 30
    LIMITS = { rss_limit: "its limit", container_limit: "the container's limit" }.freeze
    SIZES = { rss_bytes: "its RSS", pss_bytes: "its cluster's PSS" }.freeze
    SILENT = "It stopped without warning, as after SIGKILL or a crash of Ruby itself."
    NO_LIMIT = "No memory limit is known, so nothing here shows that memory was the reason."

    # One size against one limit.
    Reading = Struct.new(:limit, :of, :bytes, :limit_bytes) do
      def share = bytes.fdiv([limit_bytes, 1].max)
      def near? = share >= NEAR_SHARE
      def sure? = limit == :container_limit || of == :rss_bytes
    end
    private_constant :Reading

    def initialize(facts)
      @facts = facts
      from = facts[:timeline].last[:seconds] - LAST_SECONDS
      @earlier, @last = facts[:timeline].partition { _1[:seconds] < from }
    end

    def sentences
      case @facts[:state]
      when :killed then [SILENT, near || far]
      when :crashed then ["An exception ended it: #{@facts[:error]}.", *near]
      when :exited then [*near]
      else []
      end
    end

    def near_limit? = closest&.near? || false

    private

    # The most that a size was near the end, or nil if the timeline has none.
    def latest(size) = @last.filter_map { _1[size] }.max

    def readings
      @readings ||= LIMITS.keys.product(SIZES.keys).filter_map do |limit, size|
        reading = Reading.new(limit, size, latest(size), @facts[limit])
        reading if reading.bytes && reading.limit_bytes && applies?(limit, size)
      end
    end

    # A container holds the whole cluster. The recorder's limit is each process's, if the cluster has outlived it.
    def applies?(limit, size)
      return size == :pss_bytes || latest(:pss_bytes).nil? if limit == :container_limit

      size == :rss_bytes || @earlier.none? { _1[size].to_i > @facts[limit] }
    end

    def closest = readings.select(&:sure?).select(&:near?).max_by(&:share) || readings.max_by(&:share)

    def share
      "Near the end, #{SIZES[closest.of]} reached #{Format.percent(closest.bytes, closest.limit_bytes)} of " \
        "#{LIMITS[closest.limit]} of #{Format.bytes(closest.limit_bytes)}"
    end

    def near
      return unless near_limit?

      reason = ", so memory is the likely reason#{" if that limit is for the whole cluster" unless closest.sure?}"
      "#{share}#{reason if @facts[:state] == :killed}."
    end

    def far
      return NO_LIMIT unless closest

      others = ", unless other processes filled the container" if @facts[:container_limit]
      "#{share}, so memory is unlikely to be the reason#{others}."
    end
  end
  private_constant :EndingWords
end
