# frozen_string_literal: true

module HeapScope
  class Report
    # A report for a terminal: the answer, one entry for each leak, and then the notes.
    module Text
      class << self
        def render(report)
          cycles = count(report, :cycles)
          serious, minor = Entry.list(report).partition(&:serious?)
          notes = Notes.new(report, minor, cycles:).lines
          headline = "#{answer(report, serious)}#{extent(report, cycles)}"
          blocks = serious.empty? ? [[headline, *notes]] : [[headline], *serious.map(&:lines), notes]
          "#{blocks.reject(&:empty?).map { |lines| lines.join("\n") }.join("\n\n")}\n"
        end

        private

        def answer(report, serious)
          return "No leak found" if report.verdict == :healthy
          return "Inconclusive: could not rule out a leak" if report.verdict == :inconclusive

          leaks = serious.count(&:holder)
          others = serious.size - leaks
          return Format.plural(others, "finding") if leaks.zero?

          "#{Format.plural(leaks, "leak")}#{" and #{Format.plural(others, "other finding")}" if others.positive?} found"
        end

        def extent(report, cycles)
          return report.metadata[:kind] == "measure" ? " in one run" : "" unless cycles

          warmup = count(report, :warmup)
          " in #{Format.plural(cycles, "cycle")}#{" (after #{Format.count(warmup)} to warm up)" if warmup}"
        end

        # Metadata is the caller's, and may hold anything under these keys.
        def count(report, key)
          value = report.metadata[key]
          value if (value in Integer) && value.positive?
        end
      end
    end
  end
end

require_relative "text/layout"
require_relative "text/entry"
require_relative "text/notes"
