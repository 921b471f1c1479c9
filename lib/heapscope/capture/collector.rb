# frozen_string_literal: true

module HeapScope
  # Takes snapshots.
  class Collector
    attr_reader :config

    def initialize(runtime: nil, config: HeapScope.config)
      @runtime = runtime
      @config = Arguments.instance!(:config, config, Config)
    end

    def runtime = @runtime ||= Runtime.current

    # Counts every object by class. It runs no GC. A :deep snapshot counts what the roots reach, and keeps its paths
    # and, while tracing is on, its allocation sites. `max_pause` is in milliseconds. `sample_rate` has no effect,
    # because counting everything is as cheap as sampling.
    def capture(mode: nil, metadata: {}, max_objects: nil, max_pause: nil, sample_rate: nil)
      mode = Arguments.mode!(mode || config.mode)
      Arguments.hash!(:metadata, metadata)
      Arguments.number!(:sample_rate, sample_rate, min: 0, max: 1) if sample_rate
      Sampler.open(mode:, force_gc: false, graph: mode == :deep, config: capped(max_objects, max_pause)) do |sampler|
        sampler.snapshot(sampler.sample(last: true), metadata:, profile: true, sites: true)
      end
    end

    private

    def capped(max_objects, max_pause)
      return config unless max_objects || max_pause

      config.dup.tap do |copy|
        copy.max_objects = Arguments.integer!(:max_objects, max_objects, min: 1) if max_objects
        copy.max_pause_ms = Arguments.number!(:max_pause, max_pause, min: 0) if max_pause
      end
    end
  end
end
