# frozen_string_literal: true

module HeapScope
  class Traces
    # The endpoints, spans and lines that differ between two sets of traces. It does not change.
    class Comparison
      include JsonOutput

      # `fields` are the core's, and `later` is the Traces that was compared.
      def initialize(fields, later)
        @fields = fields
        @later = later
      end

      # `{changed:, unchanged:, unsure:, added:, removed:}` as plain data, which the caller may change.
      def to_h(endpoint: nil) = NativeJson.parse(NativeJson.generate(fields(endpoint)))

      def to_text(endpoint: nil)
        changes = Changes.new(fields(endpoint))
        tables = changes.tables.map do |name, table|
          lines = [table.headings, *table.rows].map { |label, *figures| ["", *figures, label] }
          [Format.plain(name), *Table.columns(lines, right: [1, 2, 3])]
        end
        Layout.text(changes.headline, *tables, changes.remarks)
      end
      alias to_s to_text

      # The later traces' page, with the changes. Returns `path`.
      def save_html(path) = AtomicFile.write(path, Page::TracesPage.new(@later, Changes.new(@fields)).to_s)

      def inspect = "#<#{self.class} #{Format.plural(@fields[:changed].size, "change")}>"

      private

      def fields(endpoint)
        return @fields unless endpoint

        @fields.transform_values { |rows| rows.select { |row| (row.is_a?(Hash) ? row[:name] : row) == endpoint.to_s } }
      end
    end
  end
end
