# frozen_string_literal: true

module HeapScope
  class Traces
    # The endpoints, spans and lines that differ between two sets of traces. It does not change.
    class Comparison
      include JsonOutput

      # `fields` are the core's, and `earlier` and `later` are the Summaries of the traces that were compared.
      def initialize(fields, earlier, later, threshold)
        @fields = fields
        @earlier = earlier
        @later = later
        @threshold = threshold
      end

      # `{changed:, unchanged:, unsure:, added:, removed:, gc:}` as plain data, which the caller may change. With a
      # threshold it has `{threshold:, verdict:, rises:}` too.
      def to_h(endpoint: nil) = NativeJson.parse(NativeJson.generate(fields(endpoint)))

      def to_text(endpoint: nil)
        changes = Changes.new(fields(endpoint))
        tables = changes.tables.map do |name, table|
          lines = [table.headings, *table.rows].map { |label, *figures| ["", *figures, label] }
          [Format.plain(name), *Table.columns(lines, right: [1, 2, 3])]
        end
        Layout.text(changes.verdict, changes.headline, *tables, changes.remarks)
      end
      alias to_s to_text

      # A page with the changes, which lead to the later traces' spans and lines. Returns `path`.
      def save_html(path)
        AtomicFile.write(path, Page::ComparisonPage.new(Changes.new(fields(nil)), @earlier, @later).to_s)
      end

      def inspect = "#<#{self.class} #{Format.plural(@fields[:changed].size, "change")}>"

      private

      def fields(endpoint)
        chosen = endpoint ? only(endpoint.to_s) : @fields
        @threshold ? { threshold: @threshold, verdict: verdict(chosen), **chosen } : chosen
      end

      def only(name) = @fields.transform_values { |rows| rows.select { (_1.is_a?(Hash) ? _1[:name] : _1) == name } }

      # A rare endpoint never has enough requests, so it leaves the verdict open only if it seems to have risen.
      def verdict(fields)
        standings = fields[:rises].map { _1[:standing] }
        return "failed" if standings.include?("regression")

        none_compared = fields.values_at(:changed, :unchanged).all?(&:empty?)
        standings.include?("unsure") || none_compared ? "inconclusive" : "passed"
      end
    end
  end
end
