# frozen_string_literal: true

module HeapScope
  # The classes whose instances hold call caches, and so get larger when code merely runs.
  CODE_CLASSES = Native.call_cache_classes.freeze
  private_constant :CODE_CLASSES

  # What changed between two snapshots. A figure is nil when a snapshot lacks what it is made from.
  class Diff
    include JsonOutput

    # Pairs the class and site rows of two snapshots, where both have something to say.
    class Rows
      ABSENT = { count: 0, shallow_bytes: 0 }.freeze

      def initialize(before, after)
        @snapshots = [before, after]
      end

      def classes = deltas(:class_stats, :name, Snapshot::SLIM_CLASS_LIMIT)
      def sites = deltas(:allocation_sites, :site, Snapshot::SLIM_ALLOC_LIMIT)

      def classes_cut? = cut_tables(:class_stats, Snapshot::SLIM_CLASS_LIMIT).any?

      # HeapScope 0.7's lightweight snapshots count objects and give every class 0 bytes.
      def bytes_missing?
        @snapshots.one? do |snapshot|
          rows = snapshot.class_stats.values
          rows.any? { |row| row[:count].positive? } && rows.all? { |row| row[:shallow_bytes].zero? }
        end
      end

      private

      # A name missing from a full table has no objects. One missing from a cut table has an unknown number.
      def deltas(table, label, limit)
        before, after = @snapshots.map(&table)
        names = cut_tables(table, limit).map(&:keys).reduce(before.keys | after.keys, :&)
        with_bytes = !bytes_missing?
        names.map { |name| { label => name, **delta(before[name] || ABSENT, after[name] || ABSENT, with_bytes) } }
      end

      def cut_tables(table, limit)
        @snapshots.select { |snapshot| snapshot.metadata[:slim] }.map(&table).select { |rows| rows.size >= limit }
      end

      def delta(before, after, with_bytes)
        {
          before_count: before[:count], after_count: after[:count], delta_count: after[:count] - before[:count],
          before_bytes: before[:shallow_bytes], after_bytes: after[:shallow_bytes],
          delta_bytes: with_bytes ? after[:shallow_bytes] - before[:shallow_bytes] : 0
        }
      end
    end
    private_constant :Rows

    attr_reader :before, :after

    def initialize(before, after)
      @before = Arguments.instance!(:before, before, Snapshot)
      @after = Arguments.instance!(:after, after, Snapshot)
      @rows = Rows.new(before, after)
    end

    def rss_delta = change(&:rss_bytes)
    def allocated_delta = change(&:total_allocated_objects)
    def freed_delta = change(&:total_freed_objects)
    def heap_live_delta = census_change(:objects) || change(&:heap_live_slots)

    # The change in shallow bytes, without the call caches that merely running code adds to classes and the VM.
    def heap_bytes_estimate_delta
      total = census_change(:bytes)
      total ? total - cache_growth : class_deltas.sum { |row| row[:delta_bytes] }
    end

    # Objects allocated and not freed; never negative.
    def surviving_estimate
      net = census_change(:objects) || (allocated_delta && freed_delta && (allocated_delta - freed_delta))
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

    def class_deltas = @class_deltas ||= @rows.classes

    # The sites whose objects changed, most growth first.
    def allocation_deltas
      @allocation_deltas ||= @rows.sites.select { |row| changed?(row) }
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
        "Classes that a slim snapshot left out were not compared." => @rows.classes_cut?,
        "One snapshot has no byte counts, so bytes were not compared." => @rows.bytes_missing?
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

    def change
      from = yield before
      to = yield after
      to - from if from && to
    end

    def census_change(total) = change { |snapshot| snapshot.census&.then { _1.fetch(total) unless _1[:capped] } }

    def cache_growth
      CODE_CLASSES.select { |name| before.class_count(name) == after.class_count(name) }
                  .sum { |name| after.class_bytes(name) - before.class_bytes(name) }
    end

    def changed?(row) = !(row[:delta_count].zero? && row[:delta_bytes].zero?)

    def first(rows, limit)
      rows.min_by([Arguments.integer!(:limit, limit, min: 0), rows.size].min) { |row| [*yield(row), row[:name]] }
    end

    def different_processes? = before.process[:pid] && after.process[:pid] && !before.same_process?(after)
  end
end
