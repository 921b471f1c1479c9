# frozen_string_literal: true

module HeapScope
  # A report in a few lines: the verdict, three figures and what to look at.
  class Scorecard
    include JsonOutput

    SHOWN = 5
    private_constant :SHOWN

    attr_reader :title, :healthy, :rss_delta, :live_delta, :retention_ratio, :top_suspects, :finding_codes

    def self.from_report(report, title: "HeapScope") = new(Arguments.instance!(:report, report, Report), title)
    private_class_method :new

    def initialize(report, title)
      @title = title.to_s
      @healthy = report.healthy?
      @doubts = report.limitations if report.verdict == :inconclusive
      @rss_delta = figure(report, :rss_delta)
      @live_delta = figure(report, :heap_live_delta)
      @retention_ratio = figure(report, :retention_ratio)
      @top_suspects = report.suspects.first(SHOWN)
      @finding_codes = report.ranked_findings.map(&:code).uniq
      @holders = report.holders.first(SHOWN).map(&:path)
      @outside_heap = outside_heap(report).first(SHOWN)
    end

    def verdict = healthy ? "HEALTHY" : "ATTENTION"

    def to_h
      { title:, verdict:, healthy:, inconclusive: !@doubts.nil?, rss_delta:, live_delta:, retention_ratio:,
        top_suspects:, finding_codes:, holders: @holders }
    end

    def to_text
      lines = Table.labelled(rows.reject { |_, text| text.to_s.empty? })
      ["#{title}: #{@doubts ? "INCONCLUSIVE" : verdict}", *lines].map { |line| "#{Format.plain(line)}\n" }.join
    end
    alias to_s to_text

    private

    def figure(report, name)
      value = report.diff ? report.diff.public_send(name) : report.summary[name]
      value if value.is_a?(Numeric)
    end

    def outside_heap(report)
      resources = report.findings.select { |finding| finding.code == OutsideHeap::RESOURCE }
      report.native_leaks.map(&:to_s) + resources.filter_map(&:subject)
    end

    def rows
      {
        "RSS" => rss_delta && Format.bytes(rss_delta, signed: true),
        "Objects" => live_delta && Format.count(live_delta, signed: true),
        "Retention" => retention_ratio && "#{Format.percent(retention_ratio, 1)} of allocations",
        "Holders" => list(@holders), "Off heap" => list(@outside_heap),
        "Suspects" => list(top_suspects.map { |row| suspect(row) }),
        "Findings" => list(finding_codes), "Limits" => list(@doubts.to_a, " ")
      }
    end

    def list(texts, separator = ", ") = texts.map { |text| Format.plain(text) }.join(separator)
    def suspect(row) = "#{Format.plain(row[:name])} #{Format.count(row[:delta_count].to_i, signed: true)}"
  end
end
