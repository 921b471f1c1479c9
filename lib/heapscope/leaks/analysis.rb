# frozen_string_literal: true

module HeapScope
  # The parts of a Report that every kind of run has.
  class Analysis
    SHOWN_CLASSES = 50

    attr_reader :diagnosis, :diff

    # What `Report.from_diff` takes. `forced_gc` vouches that a full GC came before each snapshot.
    def self.of_diff(diff, config:, forced_gc: false)
      ends = [diff.before, diff.after]
      attributes = new(ends, Diagnosis.of(ends, config:, forced_gc:)).report_attributes.except(:diff)
      attributes.merge(summary: Report.new(**attributes, diff:).summary)
    end

    # Only the first and the last of `snapshots` are compared.
    def initialize(snapshots, diagnosis)
      @limitations = snapshots.flat_map(&:limitations).uniq
      @diff = Diff.new(snapshots.first, snapshots.last)
      @diagnosis = diagnosis
    end

    def report_attributes
      found = %i[findings suspects holders set_aside native_leaks].to_h { |part| [part, diagnosis.public_send(part)] }
      { diff:, **found, classes: diff.top_growth(SHOWN_CLASSES), allocation_sites:,
        limitations: @limitations + doubts, capped: diagnosis[:capped], summary:,
        inconclusive: doubts.any? || !diagnosis[:complete], fragmentation: Fragmentation.assess(diff.after) }
    end

    def summary
      { smallest_leak: diagnosis[:smallest_leak], memory_parts: (diagnosis[:parts] if diagnosis[:parts].any?),
        gain_cycles: (diagnosis[:gain_cycles] if diagnosis.holders.any?) }.compact
    end

    private

    def doubts
      exact = diagnosis[:collected] || diagnosis[:reachable]
      diagnosis[:complete] && !exact ? ["No GC was forced, so the counts include garbage."] : diagnosis[:doubts]
    end

    def allocation_sites
      traced = diff.allocation_deltas.map { |row| diff.after.allocation_sites.fetch(row[:site], {}).merge(row) }
      traced.empty? ? diagnosis.holders.flat_map(&:allocation_sites) : traced
    end
  end
  private_constant :Analysis
end
