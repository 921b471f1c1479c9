# frozen_string_literal: true

module HeapScope
  # Builds the Report for a series of samples.
  class RetentionReport
    TOP_CLASSES = 5

    def initialize(sampler, config:, force_gc:, snapshots: sampler.snapshots)
      @sampler = sampler
      @force_gc = force_gc
      @config = config
      @analysis = Analysis.new(snapshots, config:, holder_rows: sampler.holder_rows, collected: (true if force_gc))
    end

    def build(metadata)
      Report.new(**@analysis.report_attributes, metadata:, summary:, retention:, gc_correlation:,
                                                limitations: @sampler.limitations + doubts + gaps,
                                                inconclusive: doubts.any? || @sampler.refused?)
    end

    private

    def snapshots = @analysis.snapshots

    # What makes the run inconclusive.
    def doubts
      needed = [@config.min_retention_cycles, 3].max
      {
        "A trend needs at least #{needed} cycles, and this run had #{snapshots.size - 1}." => !@analysis.trend?,
        "No GC was forced, so the counts include garbage." => !@analysis.exact? && !@sampler.refused?
      }.select { |_, applies| applies }.keys
    end

    def gaps
      {
        "The graph was not walked, so nothing is named and only growing counts are seen." =>
          !@sampler.graph? && !@sampler.refused?,
        "No GC was forced, so native memory was not checked." => @sampler.graph? && !@force_gc
      }.select { |_, applies| applies }.keys
    end

    def summary
      persistent = @analysis.persistent
      top = persistent.first(TOP_CLASSES).map { |row| { **row.slice(:name, :delta), pattern: row[:trend][:pattern] } }
      { samples: snapshots.size, persistent_count: persistent.size, top:,
        objects_checked: snapshots.last.census&.fetch(:objects), paths_checked: @sampler.paths_checked }.compact
    end

    def retention
      { samples: snapshots.size, force_gc: @force_gc, persistent: @analysis.persistent,
        class_series: @analysis.class_series, collections: [] }
    end

    def gc_correlation
      first, last = snapshots.values_at(0, -1)
      { samples: snapshots.size, first_live: first.heap_live_slots, last_live: last.heap_live_slots,
        first_rss: first.rss_bytes, last_rss: last.rss_bytes }
    end
  end
  private_constant :RetentionReport
end
