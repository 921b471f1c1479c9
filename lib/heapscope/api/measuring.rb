# frozen_string_literal: true

# The module functions that measure this process.
module HeapScope
  class << self
    # The heap as it is now: objects and bytes for each class, the GC's counters and RSS.
    def snapshot(mode: nil, metadata: {}, max_objects: nil, max_pause: nil, sample_rate: nil)
      Collector.new.capture(mode:, metadata:, max_objects:, max_pause:, sample_rate:)
    end

    # Where this process's RSS is: in Ruby's objects, in native code, free in the allocator, and so on. It runs no GC.
    def memory
      figures = Native::Memory.read || raise(CapabilityError, "this system does not tell a process's RSS")
      Memory.new(figures)
    end

    # Runs the block, and gives the most memory that it had in use, with the lines whose memory that was.
    def peak(&block) = Peak.of(Arguments.block!(block, "peak"))

    # What changed between two Snapshots, or two saved ones. Two :deep snapshots also give holders.
    def compare(before, after, metadata: {})
      diff = Diff.new(*{ before:, after: }.map do |name, given|
        given.is_a?(Snapshot) ? given : Snapshot.load(Arguments.path!(name, given))
      end)
      Report.from_diff(diff, analysis: Analysis.of_diff(diff, config:), metadata:)
    end

    # Runs the block once, and reports what it allocated and kept. With `force_gc` the counts are exact.
    def measure(mode: nil, force_gc: Measurement.collects?(mode), recovery_wait: nil,
                track_allocations: config.track_allocations, metadata: {}, &block)
      Measurement.of(Arguments.block!(block, "measure"), force_gc:, mode:, recovery_wait:, track_allocations:,
                                                         metadata:)
    end

    # Runs the block again and again, and reports what kept growing: its holder, its rate and its allocating lines.
    # Without a number of `cycles` it runs until the answer is clear, or `within` seconds have passed.
    def retention_test(cycles: :auto, within: nil, warmup: 0, force_gc: true, mode: :lightweight, metadata: {},
                       holders: true, track_allocations: true, &block)
      Arguments.block!(block, "retention_test")
      LeakHunt.new(cycles:, within:, warmup:, force_gc:, mode:, holders:, track_allocations:).run(block, metadata:)
    end

    def repeat(times, force_gc: true, mode: :lightweight, &block)
      retention_test(cycles: Arguments.integer!(:times, times, min: 1), force_gc:, mode:,
                     &Arguments.block!(block, "repeat"))
    end

    # A retention test whose summary has the spread of retained objects and of RSS over the runs.
    def experiment(runs: 10, force_gc: true, mode: :lightweight, metadata: {}, &block)
      Experiment.run(Arguments.block!(block, "experiment"), runs:, force_gc:, mode:, metadata:)
    end

    def overhead(mode: :lightweight, runs: 3) = Overhead.measure_snapshot(mode:, runs:)

    # Gives the block's value. A leak hunt finds the end of the warm-up by itself.
    def after_warmup(&block) = Arguments.block!(block, "after_warmup").call
  end
end
