# frozen_string_literal: true

module HeapScope
  # Runs a block again and again, with a sample before the first cycle and after each, and reports what kept growing.
  class LeakHunt
    # Sites are recorded over the later half of the cycles, and at least this many, so a leak that skips one has some.
    MIN_SITE_CYCLES = 3

    def initialize(cycles: 5, warmup: 0, force_gc: true, mode: :lightweight, holders: true, track_allocations: true,
                   config: HeapScope.config)
      @cycles = Arguments.integer!(:cycles, cycles, min: 1)
      @warmup = Arguments.integer!(:warmup, warmup, min: 0)
      @track_allocations = Arguments.boolean!(:track_allocations, track_allocations)
      @options = { force_gc: Arguments.boolean!(:force_gc, force_gc), mode: Arguments.mode!(mode || config.mode),
                   graph: Arguments.boolean!(:holders, holders), config: }
    end

    # A caller that has more to add gives a block, which gets the RetentionReport, the metadata and the Sampler.
    def run(block, metadata: {})
      metadata = { kind: "retention_test", cycles: @cycles, warmup: @warmup }.merge(Arguments.metadata!(metadata))
      Sampler.open(block:, **@options) do |sampler|
        @warmup.times { |index| call(block, index) }
        sample_cycles(sampler, block)
        report = RetentionReport.new(sampler.ends, sampler.diagnosis, **@options.slice(:force_gc, :config))
        block_given? ? yield(report, metadata, sampler) : report.build(metadata)
      end
    end

    private

    def sample_cycles(sampler, block)
      first_with_sites = [[@cycles / 2, @cycles - MIN_SITE_CYCLES].min, 0].max
      prefixes = LibraryPaths.prefixes if @track_allocations && sampler.graph?
      sampler.sample
      @cycles.times do |index|
        sampler.record_sites(prefixes) if prefixes && index == first_with_sites
        call(block, @warmup + index)
        sampler.sample(last: index == @cycles - 1)
      end
      sampler.stop_sites
    end

    # The block's value goes no further, so that no frame of ours holds it.
    def call(block, index)
      block.arity.zero? ? block.call : block.call(index)
      nil
    end
  end
  private_constant :LeakHunt
end
