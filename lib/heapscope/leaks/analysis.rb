# frozen_string_literal: true

module HeapScope
  # The parts of a Report that come from a Diagnosis and its samples.
  class Analysis
    SHOWN_CLASSES = 50

    attr_reader :diagnosis, :diff

    # What `Report.from_diff` takes. `forced_gc` vouches that a full GC came before each snapshot.
    def self.of_diff(diff, config:, forced_gc: false)
      ends = [diff.before, diff.after]
      builder = new(ends, Diagnosis.of(ends, config:, forced_gc:)).builder
      builder.attributes.except(:diff).merge(summary: builder.build({}).summary)
    end

    # Only the first and the last of `snapshots` are compared.
    def initialize(snapshots, diagnosis)
      @limitations = snapshots.flat_map(&:limitations).uniq
      @diff = Diff.new(snapshots.first, snapshots.last)
      @diagnosis = diagnosis
    end

    # A ReportBuilder that has them.
    def builder
      found = %i[findings suspects holders set_aside native_leaks].to_h { |part| [part, diagnosis.public_send(part)] }
      ReportBuilder.new(diff:, **found, classes: diff.top_growth(SHOWN_CLASSES), allocation_sites:,
                        capped: diagnosis[:capped], fragmentation: Fragmentation.assess(diff.after))
                   .note(@limitations).doubt(diagnosis[:doubts]).summarize(**summary)
    end

    private

    def summary
      { smallest_leak: diagnosis[:smallest_leak], memory_parts: (diagnosis[:parts] if diagnosis[:parts].any?),
        gain_cycles: (diagnosis[:gain_cycles] if diagnosis.holders.any?) }
    end

    def allocation_sites
      traced = diff.allocation_deltas.map { |row| diff.after.allocation_sites.fetch(row[:site], {}).merge(row) }
      traced.empty? ? diagnosis.holders.flat_map(&:allocation_sites) : traced
    end
  end
  private_constant :Analysis
end
