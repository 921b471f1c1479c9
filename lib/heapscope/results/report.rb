# frozen_string_literal: true

module HeapScope
  # The result of a measurement: its verdict, its holders and findings, and the data behind them.
  class Report
    include JsonOutput

    # Every attribute and its default, in the order of the saved file.
    ATTRIBUTES = {
      schema_version: SCHEMA_VERSION, heapscope_version: VERSION,
      runtime_info: { ruby: RUBY_VERSION, engine: RUBY_ENGINE, platform: RUBY_PLATFORM },
      summary: {}, metadata: {}, limitations: [], inconclusive: false, capped: false, holders: [], set_aside: [],
      native_leaks: [], findings: [], suspects: [], classes: [], allocation_sites: [], before: nil, after: nil,
      diff: nil, retention: nil, budget_result: nil, thread_locals: nil, reproduction: nil, fibers: nil, globals: nil,
      closures: nil, dominators: nil, fragmentation: nil, aging: nil, gc_correlation: nil, retention_paths: nil,
      sizes: nil, size_check: nil
    }.freeze
    TOP_SUSPECTS = 5
    private_constant :ATTRIBUTES, :TOP_SUSPECTS

    # A report as a Hash, in both directions.
    module Document
      class << self
        def dump(report)
          fields = ATTRIBUTES.keys.to_h { |name| [name, report.public_send(name)] }
          %i[before after diff].each { |name| fields[name] &&= fields[name].to_h }
          %i[findings holders set_aside native_leaks].each { |name| fields[name] = fields[name].map(&:to_h) }
          fields.merge(filling: filling(report)).transform_keys(runtime_info: :runtime).compact
        end

        # The keywords for Report.new. The diff is worked out again from the two snapshots.
        def load(hash)
          Schema.validate!(hash)
          check_kind(hash)
          fields = Shape.read(hash, Shapes::REPORT).compact.except(:diff, :runtime_info)
          fields = { runtime: {}, **fields }.transform_keys(runtime: :runtime_info).slice(*ATTRIBUTES.keys)
          fields.merge(objects(fields), native_leaks: fields[:native_leaks]&.map { |leak| NativeLeak.new(leak) })
        end

        private

        def filling(report) = (report.filling.map(&:to_h) if report.filling.any?)

        def check_kind(hash)
          other = "snapshot" if Shape.fetch(hash, :class_stats)
          other = "baseline" if Shape.fetch(hash, :kind) == "baseline"
          raise InvalidReportError, "this is a #{other}, not a report" if other
          return if Shape.fetch(hash, :findings) || Shape.fetch(hash, :summary)

          raise InvalidReportError, "this is not a report: it has no summary and no findings"
        end

        def objects(fields)
          snapshots = fields.slice(:before, :after).transform_values { |hash| Snapshot.from_h(hash) }
          holders = fields.slice(:holders, :set_aside).transform_values { |list| list.map { Holder.from_h(_1) } }
          known = holders.values.flatten.uniq(&:fingerprint).to_h { |holder| [holder.fingerprint, holder] }
          { **snapshots, **holders, findings: fields.fetch(:findings, []).map { |hash| finding(hash, known) } }
        end

        def finding(hash, holders)
          fingerprint = hash[:holder]
          holder = holders[fingerprint]
          if fingerprint && !holder
            raise InvalidReportError, "a finding refers to the holder #{fingerprint.dump}, which is not in the report"
          end

          Finding.new(**hash.slice(*Shapes::FINDING.keys), holder:)
        end
      end
    end
    private_constant :Document

    attr_reader(*ATTRIBUTES.keys)

    # These are known only once the report exists.
    # @api private
    attr_writer :budget_result, :reproduction, :sizes, :size_check

    def self.load(path) = JsonFile.read(path) { |hash| from_h(hash) }
    def self.from_h(hash) = new(**Document.load(hash))

    # `analysis` is what `Analyzer#analyze_diff` gave.
    def self.from_diff(diff, analysis:, metadata: {})
      Arguments.instance!(:diff, diff, Diff)
      known = Arguments.hash!(:analysis, analysis).slice(*ATTRIBUTES.keys)
      new(classes: diff.top_growth, **known, diff:, metadata:)
    end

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

    def healthy? = verdict == :healthy

    # The holders that are set aside because the code bounds them.
    def filling = set_aside.select(&:bound)

    def retained_count_for(klass) = retained(klass, :delta_count)
    def retained_bytes_for(klass) = retained(klass, :delta_bytes)

    def ranked_findings = Findings.rank_and_dedupe(findings)

    # True when there was no budget to fail.
    def passed_budget? = budget_result.nil? || budget_result[:passed] == true

    def next_steps(limit: 8) = Suggest.next_steps(self, limit:)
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
      Arguments.list!(:native_leaks, native_leaks, NativeLeak)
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
