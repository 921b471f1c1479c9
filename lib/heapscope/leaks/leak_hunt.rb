# frozen_string_literal: true

module HeapScope
  # Runs a block again and again, with a sample before the first cycle and after each, and reports what kept growing.
  class LeakHunt
    # Sites are recorded over the later half of the cycles, and at least this many, so a leak that skips one has some.
    MIN_SITE_CYCLES = 3
    # `cycles: :auto` starts with this many, and has this many seconds unless it is told otherwise.
    FIRST_CYCLES = 8
    WITHIN = 30

    # `patterns_go` says where this hunt's user puts a pattern to ignore. `reloading` says that each cycle reloads code.
    def initialize(cycles: :auto, within: nil, warmup: 0, force_gc: true, mode: :lightweight, holders: true,
                   track_allocations: true, config: HeapScope.config, patterns_go: nil, reloading: false)
      cycles = Arguments.cycles!(cycles)
      within &&= Arguments.number!(:within, within, min: 0)
      config.log(:warn, "A time limit has no effect unless cycles is auto.") if within && cycles != :auto
      @cycles, @within = cycles == :auto ? [FIRST_CYCLES, within || WITHIN] : cycles
      @warmup = Arguments.integer!(:warmup, warmup, min: 0)
      @track_allocations = Arguments.boolean!(:track_allocations, track_allocations)
      @facts = { widening: cycles == :auto, patterns_go:, reloading: }.compact
      @options = { force_gc: Arguments.boolean!(:force_gc, force_gc), mode: Arguments.mode!(mode || config.mode),
                   graph: Arguments.boolean!(:holders, holders), config: }
    end

    # A caller that has more to add gives a block, which gets the RetentionReport, the metadata and the Sampler.
    def run(block, metadata: {})
      given = Arguments.metadata!(metadata)
      Sampler.open(block:, **@options) do |sampler|
        ending = sample_all(sampler, block)
        report = RetentionReport.new(sampler.ends, sampler.diagnosis(**@facts), **@options.slice(:force_gc, :config),
                                     ending:)
        metadata = { kind: "retention_test", cycles: ending&.cycles || @cycles, warmup: @warmup }.merge(given)
        block_given? ? yield(report, metadata, sampler) : report.build(metadata)
      end
    end

    private

    # Gives the Confirmation, if the run decides for itself.
    def sample_all(sampler, block)
      confirmation = Confirmation.new(sampler, @within) if @within
      @warmup.times { |index| call(block, index) }
      sample_cycles(sampler, block)
      confirmation&.run(@cycles) { |index| call(block, @warmup + index) }
      sampler.stop_sites
      sampler.try_giving_back
      confirmation
    end

    def sample_cycles(sampler, block)
      first_with_sites = [[@cycles / 2, @cycles - MIN_SITE_CYCLES].min, 0].max
      prefixes = LibraryPaths.prefixes if @track_allocations && sampler.graph?
      sampler.watch_malloc(prefixes, @cycles, widening: @facts[:widening]) if prefixes
      sampler.sample
      @cycles.times do |index|
        sampler.record_sites(prefixes) if prefixes && index == first_with_sites
        call(block, @warmup + index)
        sampler.sample(last: index == @cycles - 1)
      end
    end

    # The block's value goes no further, so that no frame of ours holds it.
    def call(block, index)
      block.arity.zero? ? block.call : block.call(index)
      nil
    end
  end
  private_constant :LeakHunt
end
