# frozen_string_literal: true

module HeapScope
  # Tables as text, in the format :ascii or :markdown.
  module Tables
    class << self
      def class_growth(diff, limit: 15, format: :ascii)
        TableData.class_growth(Arguments.instance!(:diff, diff, Diff).class_deltas, limit:).render(format)
      end

      def findings(report, format: :ascii)
        TableData.findings(Arguments.instance!(:report, report, Report)).render(format)
      end
    end
  end

  # The Tables that reports show.
  module TableData
    SHOWN = 15

    class << self
      # The classes that gained objects or bytes, most objects first. `total` adds rows for the rest and for all.
      def class_growth(deltas, limit: SHOWN, total: false)
        grown = deltas.select { |row| row[:delta_count].to_i.positive? || row[:delta_bytes].to_i.positive? }
        shown = largest(grown, limit, :delta_count, :delta_bytes, :name)
        foot = total ? sums(grown, shown, :name, "class", "classes") : []
        Table.new(%w[CLASS BEFORE AFTER DELTA BYTES], shown.map { class_cells(_1) },
                  numbers: %w[BEFORE AFTER DELTA BYTES], foot: foot.map { class_cells(_1) })
      end

      def findings(report)
        rows = report.ranked_findings.map do |finding|
          [finding.code, finding.severity.upcase, ClassWords.of(finding.subject || finding.holder), finding.title]
        end
        Table.new(%w[CODE SEVERITY SUBJECT TITLE], rows)
      end

      # A site's row is a holder's, with totals, or a diff's, with changes.
      def sites(sites)
        totals = sites.map do |row|
          { site: row[:site], count: row[:delta_count] || row[:count], bytes: row[:delta_bytes] || row[:shallow_bytes] }
        end
        shown = largest(totals, SHOWN, :bytes, :count, :site)
        Table.new(%w[SITE OBJECTS BYTES], shown.map { site_cells(_1) },
                  numbers: %w[OBJECTS BYTES], foot: sums(totals, shown, :site, "line").map { site_cells(_1) })
      end

      private

      def largest(rows, limit, first, second, name)
        limit = [Arguments.integer!(:limit, limit, min: 0), rows.size].min
        rows.min_by(limit) { |row| [-row[first].to_i, -row[second].to_i, row[name].to_s] }
      end

      # A row for those that are not shown, if there are any, and one for all. `key` is that of a row's name.
      def sums(rows, shown, key, noun, nouns = "#{noun}s")
        rest = rows.reject { |row| shown.any? { _1.equal?(row) } }
        total = Rest.sum(rows).merge(key => "Total") if rows.any?
        [Rest.row(rest, "more #{noun}", "more #{nouns}", key:), total].compact
      end

      def class_cells(row)
        [ClassWords.of(row[:name]), count(row[:before_count]), count(row[:after_count]),
         count(row[:delta_count], signed: true), bytes_gained(row)]
      end

      def site_cells(row) = [row[:site], count(row[:count]), bytes(row[:bytes])]

      # Objects that take no bytes were not measured, as in HeapScope 0.7's lightweight snapshots.
      def bytes_gained(row) = row[:after_bytes]&.zero? ? "n/a" : bytes(row[:delta_bytes], signed: true)

      def count(number, **options) = number && Format.count(number, **options)
      def bytes(number, **options) = number && Format.bytes(number, **options)
    end
  end
  private_constant :TableData
end
