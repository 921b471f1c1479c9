# frozen_string_literal: true

module HeapScope
  # A leak hunt in which the caller does the work, and says when to sample.
  class RetentionSession
    Sample = Struct.new(:index, :snapshot, :after_gc, keyword_init: true) do
      def initialize(index: nil, snapshot: nil, after_gc: nil) = super
    end

    attr_reader :samples, :force_gc, :mode, :metadata

    def initialize(force_gc: true, mode: :lightweight, metadata: {})
      @force_gc = Arguments.boolean!(:force_gc, force_gc)
      @mode = Arguments.mode!(mode || HeapScope.config.mode)
      @metadata = Arguments.metadata!(metadata)
      @sampler = Sampler.new(mode: @mode, force_gc: @force_gc, graph: true, config: HeapScope.config)
      @samples = []
    end

    # Gives the Snapshot.
    def sample(label: nil)
      index = @sampler.sample(last: true)
      snapshot = @sampler.unmeasured { @sampler.snapshot(index, metadata: { label: }.compact, profile: true) }
      samples << Sample.new(index:, snapshot:, after_gc: force_gc)
      snapshot
    end

    # Gives the Report. More samples may follow.
    def finish = report.build({ kind: "retention_test", cycles: samples.size - 1 }.merge(metadata))

    # `{name, series, trend, delta}` by name, for every class.
    def class_series
      snapshots = samples.map(&:snapshot)
      names = snapshots.flat_map { |snapshot| snapshot.class_stats.keys }.uniq
      Trends.rows(names.to_h { |name| [name, snapshots.map { |snapshot| snapshot.class_count(name) }] })
            .to_h { |row| [row[:name], row] }
    end

    # The rows of `class_series` that kept growing over at least `min_cycles` samples, most growth first.
    def persistent_classes(min_cycles: 3, min_delta: 10)
      Arguments.number!(:min_delta, min_delta)
      return [] if samples.size < Arguments.integer!(:min_cycles, min_cycles, min: 1)

      class_series.values.select { |row| row[:delta] >= min_delta && Trends.growing?(row[:trend]) }
    end

    private

    def report
      raise Error, "the session has no samples yet: call sample before and after the work" if samples.empty?

      diagnosis = @sampler.diagnosis(repeats: true)
      RetentionReport.new(samples.map(&:snapshot), diagnosis, force_gc:, config: @sampler.config)
    end
  end
end
