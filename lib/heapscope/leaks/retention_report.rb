# frozen_string_literal: true

module HeapScope
  # Builds the Report for a series of samples.
  class RetentionReport
    TOP_CLASSES = 5

    attr_reader :analysis

    def initialize(sampler, snapshots)
      @sampler = sampler
      @analysis = Analysis.new(snapshots, config:, holder_rows: sampler.holder_rows, collected: sampler.force_gc)
    end

    # `notes` and `inconclusive` are what the caller knows about the work. The inventories cost another capture.
    def build(metadata, summary: {}, notes: [], inconclusive: false, inventories: true)
      attributes = analysis.report_attributes
      attributes[:limitations] += too_few_cycles + gaps + notes
      attributes[:inconclusive] ||= inconclusive || !analysis.trend?
      attributes.merge!(Inventories.for_report(config)) if inventories && @sampler.graph?
      report = Report.new(**attributes, metadata:, summary: self.summary.merge(summary), retention:, gc_correlation:,
                                        aging:)
      Reproduction.attach!(report, metadata)
    end

    def summary
      persistent = analysis.persistent
      top = persistent.first(TOP_CLASSES).map { |row| { **row.slice(:name, :delta), pattern: row[:trend][:pattern] } }
      { samples: snapshots.size, persistent_count: persistent.size, top:,
        objects_checked: snapshots.last.census&.fetch(:objects), paths_checked: @sampler.paths_checked }.compact
    end

    # The collections that keep growing, as `Detectors.classify_collection_growth` describes them.
    def collections
      analysis.holders.reject { |holder| holder.unit == "objects" }.map do |holder|
        Detectors.classify_collection_growth(name: holder.class_name, owner: holder.path, sizes: holder.series)
      end
    end

    private

    def config = @sampler.config
    def snapshots = analysis.snapshots

    def too_few_cycles
      return [] if analysis.trend?

      needed = (1..).find { |cycles| Native.trend?(cycles + 1, config.min_retention_cycles) }
      ["A trend needs at least #{needed} cycles, and this run had #{snapshots.size - 1}."]
    end

    def gaps
      return [] unless analysis.complete?
      return ["The graph was not walked, so nothing is named and only growing counts are seen."] unless @sampler.graph?

      @sampler.force_gc ? [] : ["No GC was forced, so native memory was not checked."]
    end

    def retention
      { samples: snapshots.size, force_gc: @sampler.force_gc, persistent: analysis.persistent,
        class_series: analysis.class_series, collections: }
    end

    def aging
      ages = Aging.new(config:)
      snapshots.each_index do |cycle|
        ages.push_counts(cycle:, counts: analysis.class_series.to_h { |row| [row[:name], row[:series][cycle]] })
      end
      ages.report
    end

    def gc_correlation
      first, last = snapshots.values_at(0, -1)
      { samples: snapshots.size, first_live: first.heap_live_slots, last_live: last.heap_live_slots,
        first_rss: first.rss_bytes, last_rss: last.rss_bytes }
    end
  end
  private_constant :RetentionReport
end
