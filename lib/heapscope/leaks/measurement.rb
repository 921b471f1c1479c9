# frozen_string_literal: true

module HeapScope
  # Measures what happens between `start` and `finish`. Call `release` afterwards, in an ensure.
  class Measurement
    CLASS_OF = Kernel.instance_method(:class)
    NOTHING = proc {}

    # Measures a block.
    def self.of(block, **options)
      measurement = new(block:, **options)
      measurement.call(NOTHING) # Its inline caches are no allocations of the block's.
      measurement.start
      # A C method in between gives the block an interpreter frame of its own, which takes its stale words with it.
      measurement.instance_exec { call(block) }
      measurement.finish
    ensure
      measurement&.release
    end

    # Whether a measurement in this mode runs the GC, if its caller does not say.
    def self.collects?(mode)
      config = HeapScope.config
      config.force_gc_default && !config.production_safe? && Arguments.mode!(mode || config.mode) != :production_safe
    end

    # The graph is walked where its exactness is asked for or needed. Otherwise the cost is a census at each end.
    # `in_flight` says that the work is one request or job inside a server.
    def initialize(mode: nil, force_gc: Measurement.collects?(mode), metadata: {}, recovery_wait: nil, block: nil,
                   track_allocations: HeapScope.config.track_allocations, in_flight: false)
      config = HeapScope.config
      force_gc = Arguments.boolean!(:force_gc, force_gc)
      mode = Arguments.mode!(mode || config.mode)
      @metadata = Arguments.metadata!(metadata)
      @wait = recovery_wait && Arguments.number!(:recovery_wait, recovery_wait, min: 0)
      @prefixes = (LibraryPaths.prefixes if Arguments.boolean!(:track_allocations, track_allocations))
      @sampler = Sampler.new(mode:, force_gc:, graph: force_gc || mode == :deep || !@prefixes.nil?, config:, block:)
      @phases = {}
      @in_flight = in_flight
    end

    def start
      @sampler.note_other_threads
      @phases[:before] = @sampler.sample
      @sampler.record_sites(@prefixes) if @prefixes
      @started = Clock.now
      @allocated = allocated
    end

    # The block's value goes no further, so that it is garbage by the last GC.
    def call(block)
      before = allocated
      value = block.call
      @by_block = allocated - before
      @result_class = CLASS_OF.bind_call(value)
      nil
    end

    # A block gives more metadata, after the last sample.
    def finish
      during = @by_block || (allocated - @allocated)
      elapsed = Clock.now - @started
      sample_recovery
      @sampler.stop_sites
      @sampler.note_other_threads
      @metadata = @metadata.merge(yield) if block_given?
      report(work_metadata(during, elapsed))
    end

    def release = @sampler.release

    private

    def allocated = GC.stat(:total_allocated_objects)

    def sample_recovery
      stages = [:immediately_after, (:after_gc if @sampler.force_gc), (:after_idle if @wait)].compact
      stages.each do |stage|
        sleep(@wait) if stage == :after_idle
        next @phases[stage] = @sampler.sample(last: true) if stage == stages.last

        @sampler.collect if stage == :after_gc
        @phases[stage] = @sampler.sample_counters
      end
    end

    def report(metadata)
      last = @phases.values.last
      snapshots = @phases.transform_values { |index| @sampler.snapshot(index, sites: index == last) }
      diagnosis = @sampler.diagnosis([@phases[:before], last], in_flight: @in_flight)
      analysis = Analysis.new(snapshots.values, diagnosis)
      metadata = metadata.merge(phases: snapshots.transform_values(&:id), recovery: recovery(snapshots), **@metadata)
      Reproduction.attach!(analysis.builder.build(metadata), metadata)
    end

    def work_metadata(allocated, elapsed)
      {
        kind: "measure", force_gc: @sampler.force_gc, elapsed_seconds: elapsed.round(6),
        objects_allocated_during: allocated,
        allocation_rate_per_sec: elapsed.zero? ? 0.0 : (allocated / elapsed).round(1),
        block_result_class: @result_class && Format.utf8(Format.module_name(@result_class))
      }
    end

    def recovery(snapshots)
      stages = { baseline: :before, peak: :immediately_after, after_gc: :after_gc, after_idle: :after_idle }
      { rss: :rss_bytes, live: :heap_live_slots }.flat_map do |suffix, reader|
        stages.map { |name, stage| [:"#{name}_#{suffix}", snapshots[stage]&.public_send(reader)] }
      end.to_h
    end
  end
  private_constant :Measurement
end
