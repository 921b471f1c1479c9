# frozen_string_literal: true

module HeapScope
  # Builds the Report for a series of samples.
  class RetentionReport < Analysis
    TOP_CLASSES = 5

    # `ending` is the AutoRun of a run that decided for itself, and `sampler` that of one which has just ended.
    def initialize(snapshots, diagnosis, force_gc:, config:, ending: nil, sampler: nil)
      super(snapshots, diagnosis)
      @ending = ending
      @sampler = sampler
      @force_gc = force_gc
      @config = config
      @class_series, @persistent = %i[class_series persistent].map { |key| diagnosis.class_rows(key) }
    end

    # `notes` and `doubts` are what the caller knows about the work. A block may add to the ReportBuilder.
    def build(metadata, summary: {}, notes: [], doubts: [], inventories: true)
      report = builder.note(gaps, @ending&.note, notes).doubt(doubts, (@ending.note if cut_short?))
      report.add(**Inventories.for_report(@config, @sampler)) if inventories && diagnosis[:reachable]
      report.add(retention:, gc_correlation:, aging:).summarize(**own_summary, **summary)
      yield report if block_given?
      Reproduction.attach!(report.build(metadata), metadata)
    end

    private

    def samples = diagnosis[:samples]
    def cut_short? = @ending&.unsafe? && diagnosis.findings.all? { |finding| finding.severity == :low }

    def own_summary
      top = @persistent.first(TOP_CLASSES).map { |row| { **row.slice(:name, :delta), pattern: row[:trend][:pattern] } }
      { samples:, persistent_count: @persistent.size, top:, objects_checked: diff.after.census&.fetch(:objects),
        paths_checked: diagnosis[:paths] }
    end

    def gaps
      return [] if !diagnosis[:complete] || (diagnosis[:reachable] && @force_gc)
      return ["No GC was forced, so native memory was not checked."] if diagnosis[:reachable]

      ["The graph was not walked, so nothing is named and only growing counts are seen."]
    end

    def retention
      collections = diagnosis.holders.reject { |holder| holder.unit == "objects" }.map do |holder|
        Trends.collection(name: holder.class_name, owner: holder.path, sizes: holder.series)
      end
      { samples:, force_gc: @force_gc, persistent: @persistent, class_series: @class_series, collections: }
    end

    def aging = Ages.oldest(@class_series.to_h { |row| [row[:name], row[:series].first(samples)] })

    def gc_correlation
      { samples:, first_live: diff.before.heap_live_slots, last_live: diff.after.heap_live_slots,
        first_rss: diff.before.rss_bytes, last_rss: diff.after.rss_bytes }
    end
  end
  private_constant :RetentionReport
end
