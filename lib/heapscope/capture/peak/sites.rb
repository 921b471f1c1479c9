# frozen_string_literal: true

module HeapScope
  class Peak
    # Sums the core's rows, which each have one class, by line. Every list is largest first.
    class Sites
      NO_LINE = "(no line)"

      def initialize(rows)
        short = LibraryPaths.shortener
        @rows = rows.map do |row|
          site = row[:site]
          row.merge(site: site ? "#{short[site[:file]]}:#{site[:line]}" : NO_LINE,
                    within: site&.fetch(:allocated_in)&.then(&short), garbage: row[:is_garbage])
        end
      end

      # A row for each of the app's lines, with the library's line that made most of it.
      def by_site
        sums(:site) do |rows|
          { within: totals(rows, :within).keys.first, garbage_bytes: totals(rows, :garbage).fetch(true, 0) }
        end
      end

      # A row for each pair of the app's line and a library's, with its garbage apart.
      def to_a = sums(:site, :within, :garbage) { {} }

      private

      def sums(*keys)
        groups = @rows.group_by { _1.slice(*keys) }.map do |key, rows|
          { **key, bytes: rows.sum { _1[:bytes] }, classes: totals(rows, :class_name), **yield(rows) }
        end
        groups.sort_by { [-_1[:bytes], _1[:site], _1[:within].to_s] }
      end

      def totals(rows, key)
        sums = rows.group_by { _1[key] }.transform_values { |same| same.sum { _1[:bytes] } }
        sums.sort_by { |name, bytes| [-bytes, name.to_s] }.to_h
      end
    end
    private_constant :Sites
  end
end
