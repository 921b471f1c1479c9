# frozen_string_literal: true

require_relative "../results/holder_sieve"

module HeapScope
  # Hands snapshots and holders to the core's detectors, and gives their answer as the parts of a Report.
  class Analysis
    # The settings that each turn one code off.
    SWITCHES = { "HS003" => :detect_thread_locals, "HS006" => :detect_closures }.freeze
    SHOWN_CLASSES = 50

    attr_reader :snapshots

    # Without `holder_rows`, holders come from the snapshots' profiles if all have one.
    # `collected` says that a GC was forced before each, which older files do not record.
    # `live` says that the process was serving requests.
    def initialize(snapshots, config:, holder_rows: nil, collected: false, live: false)
      @live = live
      @snapshots = snapshots
      @config = config
      @collected = (collected || every?(:collected)) && complete?
      @sieve = HolderSieve.new(holder_rows || rows_from_profiles, config:, collected: @collected)
    end

    def holders = @sieve.holders
    def set_aside = @sieve.set_aside
    def capped? = snapshots.any? { |snapshot| snapshot.census&.[](:capped) }
    def diff = @diff ||= Diff.new(snapshots.first, snapshots.last)
    def trend? = Native.trend?(snapshots.size, @config.min_retention_cycles)

    # Whether every snapshot counted the whole heap.
    def complete? = !capped? && snapshots.none? { |snapshot| snapshot.class_stats.empty? }

    # Why the counts cannot tell whether something leaks, as sentences.
    def doubts
      return [] if !complete? || @collected || every?(:reachable)

      ["No GC was forced, so the counts include garbage."]
    end

    def findings
      @findings ||= diagnosis[:findings].select { |row| switched_on?(row[:code]) }.map do |row|
        Finding.new(**row, holder: holders.find { |holder| holder.path == row[:holder] })
      end
    end

    def suspects
      diagnosis[:suspects].map { |row| row.merge(row.slice(:severity, :classification).transform_values(&:to_sym)) }
    end

    # `{name, series, trend, delta}` for each class whose count changed, most growth first.
    def class_series
      @class_series ||= Trends.rows(changed_classes.to_h { _1.values_at(:name, :counts) }.reject { _2.uniq.one? })
    end

    def persistent = class_series.select { |row| diagnosis[:persistent].include?(row[:name]) }

    # The attributes of a Report that every kind of run has.
    def report_attributes
      { diff:, findings:, suspects:, holders:, set_aside:, classes: diff.top_growth(SHOWN_CLASSES), allocation_sites:,
        limitations: snapshots.flat_map(&:limitations).uniq + doubts, capped: capped?,
        inconclusive: doubts.any? || !complete?, fragmentation: Fragmentation.assess(snapshots.last) }
    end

    private

    def rows_from_profiles
      Native::Profile.holder_rows(snapshots, @config.min_retention_cycles) if snapshots.all?(&:profile)
    end

    def allocation_sites
      traced = diff.allocation_deltas.map { |row| diff.after.allocation_sites.fetch(row[:site], {}).merge(row) }
      traced.empty? ? holders.flat_map(&:allocation_sites) : traced
    end

    def every?(flag) = snapshots.all? { |snapshot| snapshot.census&.fetch(flag) }
    def switched_on?(code) = !SWITCHES.key?(code) || @config.public_send(SWITCHES[code])

    def diagnosis = @diagnosis ||= NativeJson.parse(Native.diagnose(NativeJson.generate(evidence)))

    def evidence
      ignored, classes = changed_classes.partition { |row| @config.ignore_class?(row[:name]) }
      excused = %i[counts bytes].map { |key| ignored.sum { |row| row[key].last - row[key].first } }
      totals.merge(samples: snapshots.size, live: @live,
                   min_cycles: @config.min_retention_cycles, classes:, ignored: excused,
                   collected: @collected, reachable: every?(:reachable), holders: @sieve.kept,
                   set_aside: @sieve.excused)
    end

    # Each total runs from the first snapshot by Diff's rules, which know what older files lack.
    def totals
      return {} if capped?

      diffs = snapshots.map { |snapshot| Diff.new(snapshots.first, snapshot) }
      first = snapshots.first
      {
        objects: series(diffs, :heap_live_delta, first.census&.fetch(:objects) || first.heap_live_slots),
        bytes: series(diffs, :heap_bytes_estimate_delta, first.census&.fetch(:bytes)),
        rss: series(diffs, :rss_delta, first.rss_bytes), allocated: series(diffs, :allocated_delta, 0)
      }
    end

    def series(diffs, delta, start)
      deltas = diffs.map(&delta)
      deltas.all? ? deltas.map { |value| (start.to_i + value).to_i } : []
    end

    def changed_classes
      return [] unless complete?

      @changed_classes ||= snapshots.size == 2 ? classes_of_diff : classes_of_series
    end

    def classes_of_diff
      diff.class_deltas.reject { |row| row[:delta_count].zero? && row[:delta_bytes].zero? }.map do |row|
        { name: Format.utf8(row[:name]), counts: row.values_at(:before_count, :after_count),
          bytes: [row[:before_bytes], row[:before_bytes] + row[:delta_bytes]] }
      end
    end

    def classes_of_series
      snapshots.flat_map { |snapshot| snapshot.class_stats.keys }.uniq.filter_map do |name|
        rows = snapshots.map { |snapshot| snapshot.class_stats[name] }
        next if rows.all?(rows.first)

        { name: Format.utf8(name), counts: column(rows, :count), bytes: column(rows, :shallow_bytes) }
      end
    end

    def column(rows, key) = rows.map { |row| row ? row[key] : 0 }
  end
  private_constant :Analysis
end
