# frozen_string_literal: true

module HeapScope
  # Gives the Ages of classes, from samples that the caller times.
  class Aging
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

    def classify(name) = Arguments.class_name!(:name, name).then { Ages.row(_1, series(_1)) }

    # The classes with the highest ratio.
    def report(top: Ages::SHOWN)
      names = @samples.flat_map { |sample| sample[:counts].keys }.uniq
      Ages.oldest(names.to_h { |name| [name, series(name)] }, Survey.limit(:top, top))
    end

    private

    def series(name) = @samples.map { |sample| sample[:counts].fetch(name, 0) }
  end
end
