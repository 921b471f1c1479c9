# frozen_string_literal: true

module HeapScope
  # Takes snapshots.
  class Collector
    def initialize(config: HeapScope.config)
      @config = config
    end

    # Counts every object by class. It runs no GC. A :deep snapshot counts what the roots reach, and keeps its paths.
    def capture(mode: nil, metadata: {})
      mode = Arguments.mode!(mode || @config.mode)
      Arguments.hash!(:metadata, metadata)
      Sampler.open(mode:, force_gc: false, graph: mode == :deep, config: @config) do |sampler|
        sampler.sample(last: true)
        sampler.snapshot(metadata:, profile: true)
      end
    end
  end
end
