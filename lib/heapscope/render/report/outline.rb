# frozen_string_literal: true

module HeapScope
  class Report
    # What a report says, in order: the answer, one entry for each leak, and then the notes. Every format shows this.
    class Outline
      # With more leaks than this, a summary comes first and only the largest are shown in full.
      IN_FULL = 10
      LISTED = 30

      def initialize(report)
        @report = Arguments.instance!(:report, report, Report)
        serious, @minor = Entry.list(report).partition(&:serious?)
        leaks, @others = serious.partition(&:leak?)
        @leaks = leaks.sort_by.with_index { |entry, index| [-entry.rate, index] }
      end

      def entries = @leaks.first(IN_FULL) + @others

      # However many there are, and with the holders that only grew once.
      def all_entries = @leaks + @others + @minor.select(&:holder)

      # Each label with its values, or none if every leak is shown in full.
      def summary
        return {} if @leaks.size <= IN_FULL

        each = " a #{report.metadata[:captures] ? "capture" : "cycle"}" if cycles
        rate = ->(some) { some.sum(&:rate).nonzero?&.then { |bytes| "#{Format.bytes(bytes, signed: true)}#{each}" } }
        { "In all" => [*rate.call(@leaks)],
          "Holders" => Layout.first(@leaks, LISTED) { |shown| Table.columns(shown.map { [_1.name, rate.call([_1])] }) },
          "Below" => ["The #{IN_FULL} largest, in full. The report's JSON has them all."] }
      end

      def headline = one_run? ? kept : "#{answer}#{extent}#{larger}"

      # What a check found of the run's sizes.
      def sizes = @sizes ||= SizeWords.new(report.size_check)

      # Each label with its values.
      def notes = SuiteNotes.new(report.summary[:suite]).rows.merge(Notes.new(report, @minor, cycles:).rows, sizes.rows)

      # The tables that follow the notes in a document, by title.
      def tables
        { "Findings" => TableData.findings(report), "Class growth" => TableData.class_growth(class_rows, total: true),
          "Allocation sites" => TableData.sites(report.allocation_sites) }.reject { |_, table| table.rows.empty? }
      end

      def origin
        runtime = report.runtime_info.values_at(:engine, :ruby, :platform).compact.join(" ")
        Layout.filled("Reproduce" => report.reproduction&.fetch(:command, nil)&.to_s,
                      "Made by" => "heapscope #{report.heapscope_version}#{" on #{runtime}" unless runtime.empty?}")
      end

      private

      attr_reader :report

      def cycles = count(:cycles) || count(:captures)&.then { |captures| captures - 1 if captures > 2 }
      def class_rows = report.diff&.class_deltas || report.classes

      def one_run? = report.metadata[:kind] == "measure" || report.metadata.key?(:phases)

      # One run cannot tell a cache from a leak, so it says only what was kept.
      def kept
        return "Inconclusive: could not tell what one run kept" if report.verdict == :inconclusive

        bytes = [report.diff&.heap_bytes_estimate_delta.to_i, @leaks.sum(&:rate)].max
        findings = report.healthy? ? "no finding of note" : Format.plural(@leaks.size + @others.size, "finding")
        "One run kept #{Format.bytes(bytes)}, with #{findings}"
      end

      def answer
        return "No leak found" if report.verdict == :healthy
        return "Inconclusive: could not rule out a leak" if report.verdict == :inconclusive

        leaks = @leaks.size
        others = @others.size
        return Format.plural(others, "finding") if leaks.zero?

        "#{Format.plural(leaks, "leak")}#{" and #{Format.plural(others, "other finding")}" if others.positive?} found"
      end

      def extent
        if report.summary[:suite] && count(:examples)
          return " in #{Format.plural(count(:examples),
                                      "example")}#{processes}"
        end
        return " in #{Format.plural(count(:captures), "capture")}#{processes}" if count(:captures)
        return "" unless cycles

        warmup = count(:warmup)
        " in #{Format.plural(cycles, "cycle")}#{" (after #{Format.count(warmup)} to warm up)" if warmup}"
      end

      def larger = (", and sizes rose past their baseline" if sizes.entries.any?)
      def processes = (" of #{Format.count(count(:processes))} processes" if count(:processes).to_i > 1)

      # Metadata is the caller's, and may hold anything under these keys.
      def count(key)
        value = report.metadata[key]
        value if (value in Integer) && value.positive?
      end
    end
    private_constant :Outline
  end
end

require_relative "outline/entry"
require_relative "outline/notes"
require_relative "outline/suite_notes"
