# frozen_string_literal: true

module HeapScope
  # Limits on what a measured block may keep. A limit that is nil is not checked.
  class Budget
    include JsonOutput

    # Compares one figure of a Diff with its limit.
    class Limit
      # Below this, a handful of objects swings the ratio.
      RATIO_ALLOCATIONS = 1000

      def initialize(label, figure, unit)
        @label = label
        @figure = figure
        @unit = unit
      end

      # A sentence, or nil if the figure is within the limit.
      def violation(diff, limit)
        value = measure(diff)
        return "#{@label} could not be measured, so the limit of #{show(limit)} was not checked." unless value
        return if value <= limit || (@unit == :ratio && diff.allocated_delta <= RATIO_ALLOCATIONS)

        "#{@label} came to #{show(value)}, over the limit of #{show(limit)}."
      end

      private

      def measure(diff)
        diff.public_send(@figure) if diff && (@figure != :heap_bytes_estimate_delta || diff.bytes?)
      end

      def show(number)
        case @unit
        when :ratio then "#{format("%.4g", number * 100)}%"
        when :count then Format.count(number)
        else "#{Format.plural(number, "byte")}#{" (#{Format.bytes(number)})" if number.abs >= 1024}"
        end
      end
    end

    LIMITS = {
      max_retained_objects: Limit.new("Retained objects", :surviving_estimate, :count),
      max_retained_bytes: Limit.new("Retained bytes", :heap_bytes_estimate_delta, :bytes),
      max_retention_ratio: Limit.new("The retention ratio", :retention_ratio, :ratio),
      max_rss_growth: Limit.new("RSS growth", :rss_delta, :bytes),
      max_heap_live_growth: Limit.new("Growth in live heap slots", :heap_live_delta, :count)
    }.freeze
    private_constant :Limit, :LIMITS

    MIB = 1 << 20
    private_constant :MIB

    PRESETS = {
      rails_request: [5_000, 8 * MIB, 0.15, 20 * MIB, 50_000, :high],
      sidekiq_job: [10_000, 16 * MIB, 0.20, 50 * MIB, 100_000, :high],
      ci_strict: [500, 2 * MIB, 0.05, 5 * MIB, 5_000, :medium]
    }.transform_values { |values| [*LIMITS.keys, :severity_threshold].zip(values).to_h.freeze }.freeze

    attr_reader :severity_threshold, :preset_name

    LIMITS.each_key { |name| define_method(name) { @limits[name] } }

    def self.presets = PRESETS.keys

    def self.preset(name)
      name = Arguments.choice!(:preset, name, presets)
      new(**PRESETS.fetch(name), preset_name: name)
    end

    def initialize(max_retained_objects: nil, max_retained_bytes: nil, max_retention_ratio: nil, max_rss_growth: nil,
                   max_heap_live_growth: nil, severity_threshold: :high, preset_name: nil)
      @limits = { max_retained_objects:, max_retained_bytes:, max_retention_ratio:, max_rss_growth:,
                  max_heap_live_growth: }
      @limits.compact.each { |name, value| Arguments.number!(name, value) }
      @severity_threshold = severity_threshold &&
                            Arguments.choice!(:severity_threshold, severity_threshold, Findings::SEVERITY_WEIGHT.keys)
      @preset_name = preset_name
    end

    # `{passed, violations, preset}`. A limit that could not be measured is a violation, and so is a cap that was hit.
    # An inconclusive run that stays within its limits passes, with `warnings` that are also logged.
    def evaluate(report)
      Arguments.instance!(:report, report, Report)
      violations = @limits.compact.filter_map { |name, limit| LIMITS.fetch(name).violation(report.diff, limit) }
      violations += severe_findings(report)
      violations << doubt("The run hit a cap, so its figures are incomplete.", report) if report.capped
      result = { passed: violations.empty?, violations:, preset: preset_name }
      violations.empty? && report.inconclusive ? with_warning(result, report) : result
    end

    def to_h = { **@limits, severity_threshold:, preset_name: }

    private

    def severe_findings(report)
      return [] unless severity_threshold

      weights = Findings::SEVERITY_WEIGHT
      severe = report.ranked_findings.select { |finding| weights[finding.severity] >= weights[severity_threshold] }
      severe.map do |found|
        place = [found.subject, found.holder&.path].compact.uniq.join(" in ")
        Format.plain("#{found.code} (#{found.title}#{": #{place}" unless place.empty?}) is #{found.severity}, " \
                     "and the budget allows no finding of #{severity_threshold} severity or above.")
      end
    end

    def with_warning(result, report)
      warning = doubt("The budget passed on an inconclusive run, which may have missed a leak.", report)
      HeapScope.config.log(:warn, warning)
      result.merge(warnings: [warning])
    end

    def doubt(sentence, report) = Format.plain([sentence, *report.limitations].join(" "))
  end
end
