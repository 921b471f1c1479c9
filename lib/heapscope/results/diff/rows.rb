# frozen_string_literal: true

module HeapScope
  class Diff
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
  end
end
