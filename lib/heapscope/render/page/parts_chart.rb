# frozen_string_literal: true

require_relative "growth_chart"

module HeapScope
  module Page
    # The parts of RSS over a run as stacked bands, beside a table of the last sample's.
    class PartsChart < GrowthChart
      HUES = [212, 175, 8, 42, 280, 110, 235, 325].freeze

      # `samples` have the bytes of each part. One alone gets only the table.
      def initialize(samples, ends = [], unmeasured: [])
        @unmeasured = unmeasured
        @columns = MemoryParts::NAMES.keys.map { |part| samples.map { |sample| sample[part] } }
        super(@columns.transpose.map(&:sum), "bytes", ends)
      end

      def to_html
        chart = tag(:figure, tag(:figcaption, "RSS at each sample, by part"), super) if bands?
        tag(:div, legend, chart, class: "columns")
      end

      private

      def bands? = @series.size > 1

      def marks
        @columns.each_index.map do |index|
          lower, upper = [index, index + 1].map { |count| edge(@columns.first(count)) }
          tag(:polygon, tag(:title, names[index]), points: outline(upper + lower.reverse), style: hue(index))
        end
      end

      def edge(columns) = @series.each_index.map { |at| [x(at), y(columns.sum { |column| column[at] })] }
      def names = MemoryParts::NAMES.values
      def hue(index) = "--hue:#{HUES[index]}"

      def legend
        rows = MemoryParts::NAMES.map.with_index do |(part, name), index|
          swatch = [tag(:span, class: "swatch band", style: hue(index)), " "] if bands?
          [[*swatch, name], *(@unmeasured.include?(part.name) ? unmeasured : figures(@columns[index]))]
        end
        table(["Part", "Bytes", bands? ? "Change" : "Share"], rows, foot: [["Total", *figures(@series)]],
                                                                    sortable: false)
      end

      def unmeasured = [count(nil), Figure.new(nil, "not measured")]

      def figures(column)
        change = column.last - column.first
        [bytes(column.last),
         bands? ? Figure.new(change, Format.bytes(change, signed: true)) : share(column.last, @series.last)]
      end
    end
  end
end
