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
      # The classes that gained objects or bytes, most objects first.
      def class_growth(deltas, limit: SHOWN)
        grown = deltas.select { |row| row[:delta_count].to_i.positive? || row[:delta_bytes].to_i.positive? }
        rows = largest(grown, limit, :delta_count, :delta_bytes, :name).map do |row|
          [row[:name], count(row[:before_count]), count(row[:after_count]), count(row[:delta_count], signed: true),
           bytes_gained(row)]
        end
        Table.new(%w[CLASS BEFORE AFTER DELTA BYTES], rows, numbers: %w[BEFORE AFTER DELTA BYTES])
      end

      def findings(report)
        rows = report.ranked_findings.map { [_1.code, _1.severity.upcase, _1.subject || _1.holder, _1.title] }
        Table.new(%w[CODE SEVERITY SUBJECT TITLE], rows)
      end

      # A site's row is a holder's, with totals, or a diff's, with changes.
      def sites(sites)
        totals = sites.map do |row|
          { site: row[:site], count: row[:delta_count] || row[:count], bytes: row[:delta_bytes] || row[:shallow_bytes] }
        end
        rows = largest(totals, SHOWN, :bytes, :count, :site).map { [_1[:site], count(_1[:count]), bytes(_1[:bytes])] }
        Table.new(%w[SITE OBJECTS BYTES], rows, numbers: %w[OBJECTS BYTES])
      end

      private

      def largest(rows, limit, first, second, name)
        limit = [Arguments.integer!(:limit, limit, min: 0), rows.size].min
        rows.min_by(limit) { |row| [-row[first].to_i, -row[second].to_i, row[name].to_s] }
      end

      # Objects that take no bytes were not measured, as in HeapScope 0.7's lightweight snapshots.
      def bytes_gained(row) = row[:after_bytes]&.zero? ? "n/a" : bytes(row[:delta_bytes], signed: true)

      def count(number, **options) = number && Format.count(number, **options)
      def bytes(number, **options) = number && Format.bytes(number, **options)
    end
  end
  private_constant :TableData
end
