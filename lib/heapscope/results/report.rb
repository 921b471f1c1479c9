# frozen_string_literal: true

require_relative "report/document"
require_relative "../api/report"

module HeapScope
  # The result of a measurement: its verdict, its holders and findings, and the data behind them.
  class Report
    include JsonOutput

    autoload :HTML, File.expand_path("../render/report/html", __dir__)
    autoload :Markdown, File.expand_path("../render/report/markdown", __dir__)
    autoload :Text, File.expand_path("../render/report/text", __dir__)

    # Every attribute and its default, in the order of the saved file.
    ATTRIBUTES = {
      schema_version: SCHEMA_VERSION, heapscope_version: VERSION,
      runtime_info: { ruby: RUBY_VERSION, engine: RUBY_ENGINE, platform: RUBY_PLATFORM },
      summary: {}, metadata: {}, limitations: [], inconclusive: false, capped: false, holders: [], set_aside: [],
      findings: [], suspects: [], classes: [], allocation_sites: [], before: nil, after: nil, diff: nil,
      retention: nil, budget_result: nil, thread_locals: nil, reproduction: nil, fibers: nil, globals: nil,
      closures: nil, dominators: nil, fragmentation: nil, aging: nil, gc_correlation: nil, retention_paths: nil
    }.freeze
    TOP_SUSPECTS = 5
    private_constant :ATTRIBUTES, :TOP_SUSPECTS

    attr_reader(*ATTRIBUTES.keys)

    # These are known only once the report exists.
    # @api private
    attr_writer :budget_result, :reproduction

    def self.load(path) = JsonFile.read(path) { |hash| from_h(hash) }
    def self.from_h(hash) = new(**Document.load(hash))

    # Every attribute is optional. A diff gives the two snapshots, and two snapshots give the diff.
    def initialize(**attributes)
      unknown = attributes.keys - ATTRIBUTES.keys
      raise ArgumentError, "unknown keyword: #{unknown.map(&:inspect).join(", ")}" if unknown.any?

      ATTRIBUTES.each { |name, default| instance_variable_set(:"@#{name}", attributes[name] || default.dup) }
      check_attributes
      complete_diff
      @holders += findings.filter_map(&:holder).uniq - holders - set_aside
      @summary = default_summary.merge(summary)
    end

    # :leaking with a medium or high finding, :inconclusive when the run could not tell, and otherwise :healthy.
    def verdict
      return :leaking if findings.any? { |finding| finding.severity != :low }

      inconclusive || capped ? :inconclusive : :healthy
    end

    # False when leaking, and when a cap was hit.
    def healthy? = verdict != :leaking && !capped

    def retained_count_for(klass) = retained(klass, :delta_count)
    def retained_bytes_for(klass) = retained(klass, :delta_bytes)

    def ranked_findings = Findings.rank_and_dedupe(findings)

    # True when there was no budget to fail.
    def passed_budget? = budget_result.nil? || budget_result[:passed] == true

    def next_steps(limit: 8) = Suggest.next_steps(self, limit:)
    def scorecard(title: "HeapScope") = Scorecard.from_report(self, title:)
    def table(format: :ascii) = TableData.class_growth(diff&.class_deltas || classes).render(format)
    def findings_table(format: :ascii) = Tables.findings(self, format:)

    def print(io = $stdout)
      io.puts(to_text)
      self
    end

    def to_text = Text.render(self)
    alias to_s to_text

    def to_markdown = Markdown.render(self)
    def save_markdown(path) = AtomicFile.write(path, to_markdown)
    def save_html(path) = AtomicFile.write(path, HTML.render(self))

    def to_h = Document.dump(self)
    def save(path) = JsonOutput.save(path, to_h)

    def inspect
      "#<#{self.class} #{verdict}, #{Format.plural(holders.size, "holder")}, " \
        "#{Format.plural(findings.size, "finding")}>"
    end

    private

    def check_attributes
      Arguments.hash!(:summary, summary)
      Arguments.hash!(:metadata, metadata)
      Arguments.list!(:findings, findings, Finding)
      Arguments.list!(:holders, holders, Holder)
      Arguments.list!(:set_aside, set_aside, Holder)
      Arguments.list!(:suspects, suspects, Hash)
      @limitations = Arguments.instance!(:limitations, limitations, Array).map(&:to_s)
      @inconclusive = Arguments.boolean!(:inconclusive, inconclusive)
      @capped = Arguments.boolean!(:capped, capped)
    end

    def complete_diff
      @diff ||= Diff.new(before, after) if before && after
      return unless diff

      Arguments.instance!(:diff, diff, Diff)
      @before ||= diff.before
      @after ||= diff.after
      nil
    end

    def default_summary
      {
        healthy: healthy?, verdict:, finding_codes: findings.map(&:code), rss_delta: diff&.rss_delta,
        heap_live_delta: diff&.heap_live_delta, retention_ratio: diff&.retention_ratio,
        top_suspects: suspects.first(TOP_SUSPECTS)
      }
    end

    def retained(klass, measure)
      name = Arguments.class_name!(:klass, klass)
      row = (diff ? diff.class_deltas : classes).find { |candidate| candidate[:name] == name }
      [row&.[](measure) || 0, 0].max
    end
  end
end
