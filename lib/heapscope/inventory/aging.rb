# frozen_string_literal: true

module HeapScope
  # Sorts classes by how much of their first population is left at the last sample.
  class Aging
    # The bucket is the first whose bound the ratio of last to first is under.
    BUCKETS = { young: 0.2, middle_aged: 0.7, long_lived: Float::INFINITY }.freeze
    NOTE = "This compares the class's counts. It does not follow single objects."
    TOO_FEW = "A bucket needs two samples from the time that the class first had an instance."
    private_constant :BUCKETS, :NOTE, :TOO_FEW

    # There is one runtime, so `runtime` changes nothing.
    def initialize(config: HeapScope.config, runtime: nil) # rubocop:disable Lint/UnusedMethodArgument
      @config = config
      @samples = []
    end

    # Counts every class now. It runs no GC.
    def sample!(cycle:)
      snapshot = Collector.new(config: @config).capture(mode: :lightweight)
      counts = snapshot.class_stats.transform_values { |row| row[:count] }
      push_counts(cycle:, counts:, generation_hint: snapshot.gc_generation)
    end

    def push_counts(cycle:, counts:, generation_hint: nil)
      named = Arguments.hash!(:counts, counts).to_h do |name, count|
        [Arguments.class_name!("each key of counts", name), Arguments.integer!("each count", count, min: 0)]
      end
      { cycle:, counts: named, generation_hint: }.tap { |sample| @samples << sample }
    end

    # A class that appears late is measured from its first sample with an instance.
    def classify(name)
      name = Arguments.class_name!(:name, name)
      series = @samples.map { |sample| sample[:counts].fetch(name, 0) }
      present = series.drop_while(&:zero?)
      return { class: name, bucket: :unknown, series:, survived_ratio: nil, note: TOO_FEW } if present.size < 2

      ratio = present.last.fdiv(present.first)
      { class: name, bucket: BUCKETS.find { |_, bound| ratio < bound }.first, series:, survived_ratio: ratio.round(4),
        note: NOTE }
    end

    # The classes with the highest ratio.
    def report(top: 20)
      rows = @samples.flat_map { |sample| sample[:counts].keys }.uniq.map { |name| classify(name) }
      rows.sort_by { |row| [-(row[:survived_ratio] || -1), -row[:series].last, row[:class]] }
          .first(Survey.limit(:top, top))
    end
  end
end
