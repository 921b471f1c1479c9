# frozen_string_literal: true

module HeapScope
  # Runs a block again and again, with samples between its cycles, and reports what kept growing.
  class LeakHunt
    # Sites are recorded over the later half of the cycles, and at least this many, so a leak that skips one has some.
    MIN_SITE_CYCLES = 3
    # `cycles: :auto` runs at least this many, and has this many seconds unless it is told otherwise.
    FIRST_CYCLES = 8
    WITHIN = 30

    # `patterns_go` says where this hunt's user puts a pattern to ignore. `reloading` says that each cycle reloads code.
    # `progress` is called with the words for each cycle, until a run that decides for itself shows its own.
    def initialize(cycles: :auto, within: nil, warmup: 0, force_gc: true, mode: :lightweight, holders: true,
                   track_allocations: true, config: HeapScope.config, patterns_go: nil, reloading: false, progress: nil)
      cycles = Arguments.cycles!(cycles)
      within &&= Arguments.number!(:within, within, min: 0)
      config.log(:warn, "A time limit has no effect unless cycles is auto.") if within && cycles != :auto
      @cycles, @within = cycles == :auto ? [nil, within || WITHIN] : cycles
      @warmup = Arguments.integer!(:warmup, warmup, min: 0)
      @track_allocations = Arguments.boolean!(:track_allocations, track_allocations)
      @progress = progress
      @facts = { repeats: true, patterns_go:, reloading: }.compact
      @options = { force_gc: Arguments.boolean!(:force_gc, force_gc), mode: Arguments.mode!(mode || config.mode),
                   graph: Arguments.boolean!(:holders, holders), config: }
    end

    # A caller that has more to add gives a block, which gets the RetentionReport, the metadata and the Sampler.
    def run(block, metadata: {})
      given = Arguments.metadata!(metadata)
      Sampler.open(block:, **@options) do |sampler|
        ending = sample_all(sampler, block)
        diagnosis = sampler.diagnosis(**@facts, **(ending&.facts || { seconds: @seconds }))
        report = RetentionReport.new(sampler.ends, diagnosis, **@options.slice(:force_gc, :config), ending:, sampler:)
        metadata = { kind: "retention_test", cycles: ending&.cycles || @cycles, warmup: @warmup }.merge(given)
        block_given? ? yield(report, metadata, sampler) : report.build(metadata)
      end
    end

    private

    # Gives the AutoRun, if the run decides for itself.
    def sample_all(sampler, block)
      auto = AutoRun.new(sampler, @within) { |done, last| sample(sampler, done, last) } if @within
      Fiber.current # The inventories list it, and Ruby makes it only when asked.
      @warmup.times { |index| call(block, index) }
      @prefixes = (LibraryPaths.prefixes if @track_allocations && sampler.graph?)
      sampler.watch_malloc(@prefixes, @cycles) if @prefixes
      auto ? auto.run { |index| call(block, @warmup + index) } : run_fixed(sampler, block)
      sampler.stop_sites
      sampler.try_giving_back
      auto
    end

    def run_fixed(sampler, block)
      sample(sampler, 0)
      started = Clock.now
      @cycles.times do |index|
        call(block, @warmup + index)
        sample(sampler, index + 1)
      end
      @seconds = Clock.now - started
    end

    def sample(sampler, done, last = done == @cycles)
      index = sampler.sample(last:, may_wait: true)
      sampler.note_malloc(done)
      sampler.record_sites(@prefixes) if @prefixes && index == last_without_sites
    end

    # A run that decides for itself may be half over at its third sample.
    def last_without_sites = @cycles ? [[@cycles / 2, @cycles - MIN_SITE_CYCLES].min, 0].max : 2

    # The block's value goes no further, so that no frame of ours holds it.
    def call(block, index)
      announce(index + 1 - @warmup) if @progress
      block.arity.zero? ? block.call : block.call(index)
      nil
    end

    def announce(cycle)
      return @progress.call("warm-up #{cycle + @warmup} of #{@warmup}") unless cycle.positive?

      @progress.call("cycle #{cycle}#{" of #{@cycles}" if @cycles}") if cycle <= (@cycles || FIRST_CYCLES)
    end
  end
  private_constant :LeakHunt
end
