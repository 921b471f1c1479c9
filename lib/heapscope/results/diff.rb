# frozen_string_literal: true

module HeapScope
  # The classes whose instances hold call caches, and so get larger when code merely runs.
  CODE_CLASSES = Native.call_cache_classes.freeze
  private_constant :CODE_CLASSES

  # What changed between two snapshots. A figure is nil when a snapshot lacks what it is made from.
  class Diff
    include JsonOutput

    attr_reader :before, :after

    def initialize(before, after)
      @before = Arguments.instance!(:before, before, Snapshot)
      @after = Arguments.instance!(:after, after, Snapshot)
    end

    def rss_delta = change(&:rss_bytes)
    def allocated_delta = change(&:total_allocated_objects)
    def freed_delta = change(&:total_freed_objects)
    def heap_live_delta = census_change || change(&:heap_live_slots)

    # The change in shallow bytes, without the call caches that merely running code adds to classes and the VM.
    def heap_bytes_estimate_delta = rows[:bytes]

    # Objects allocated and not freed; never negative.
    def surviving_estimate
      net = census_change || (allocated_delta && freed_delta && (allocated_delta - freed_delta))
      (net || heap_live_delta)&.clamp(0..)
    end

    # The share of allocations that survived, from 0.0 to 1.0.
    def retention_ratio
      return unless allocated_delta && surviving_estimate

      allocated_delta.positive? ? surviving_estimate.fdiv(allocated_delta).clamp(..1.0) : 0.0
    end

    # Whether RSS grew far more than the Ruby heap can explain.
    def native_memory_mismatch?
      figures = [rss_delta, heap_bytes_estimate_delta, heap_live_delta]
      figures.all? && Native.native_mismatch?(*figures.map { |figure| figure.to_i.clamp(-(2**62), 2**62) })
    end

    # Whether both snapshots counted bytes, which HeapScope 0.7's lightweight ones did not.
    # @api private
    def bytes?
      [before, after].all? { |side| side.census || side.class_stats.any? { |_, row| row[:shallow_bytes].positive? } }
    end

    def class_deltas = rows[:classes]

    # The sites whose objects changed, most growth first.
    def allocation_deltas
      @allocation_deltas ||= rows[:sites].select { |row| changed?(row) }.map { |row| row.transform_keys(name: :site) }
                                         .sort_by { |row| [-row[:delta_count], -row[:delta_bytes], row[:site]] }
    end

    # Rows of `class_deltas`, by objects gained and then by bytes gained.
    def top_growth(limit = 20) = first(class_deltas, limit) { |row| [-row[:delta_count], -row[:delta_bytes]] }

    # Classes that gained objects, most first.
    def growing_classes(limit = 20) = top_growth(limit).select { |row| row[:delta_count].positive? }

    # Classes that lost objects, most first.
    def freed_classes(limit = 20)
      first(class_deltas.select { |row| row[:delta_count].negative? }, limit) { |row| [row[:delta_count]] }
    end

    def new_classes = growing_classes(class_deltas.size).select { |row| row[:before_count].zero? }

    # Reasons to doubt the comparison, as sentences.
    def warnings
      {
        "The snapshots come from different processes." => different_processes?,
        "The second snapshot was taken before the first." => after.timestamp.floor(3) < before.timestamp.floor(3),
        "The snapshots were taken in different modes (#{before.mode} and #{after.mode})." => before.mode != after.mode,
        "Classes that a slim snapshot left out were not compared." => rows[:is_cut],
        "One snapshot has no byte counts, so bytes were not compared." => rows[:lacks_bytes]
      }.select { |_, applies| applies }.keys
    end

    def to_h
      {
        before_id: before.id, after_id: after.id, rss_delta:, heap_live_delta:, allocated_delta:, freed_delta:,
        surviving_estimate:, retention_ratio:, heap_bytes_estimate_delta:,
        class_deltas:, allocation_deltas:, warnings:,
        native_memory_mismatch: native_memory_mismatch?
      }
    end

    def inspect = "#<#{self.class} #{Format.plain(before.id)} to #{Format.plain(after.id)}>"

    private

    # The core compares the tables, as it does for a diagnosis.
    def rows = @rows ||= Native.difference(*[before, after].map { _1.figures.slice(:classes, :sites, :census) })

    def change
      from = yield before
      to = yield after
      to - from if from && to
    end

    def census_change = change { |snapshot| snapshot.census&.then { _1.fetch(:objects) unless _1[:capped] } }

    def changed?(row) = !(row[:delta_count].zero? && row[:delta_bytes].zero?)

    def first(list, limit)
      list.min_by([Arguments.integer!(:limit, limit, min: 0), list.size].min) { |row| [*yield(row), row[:name]] }
    end

    def different_processes? = before.process[:pid] && after.process[:pid] && !before.same_process?(after)
  end
end
