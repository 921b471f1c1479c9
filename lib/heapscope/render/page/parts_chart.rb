# frozen_string_literal: true

require_relative "growth_chart"

module HeapScope
  module Page
    # The parts of RSS over a run as stacked bands, beside a table of the last sample's.
    class PartsChart < GrowthChart
      HUES = [212, 190, 8, 42, 280, 140, 95, 330].freeze

      # `samples` have the bytes of each part. One alone gets only the table.
      def initialize(samples, ends = [])
        @columns = MemoryParts::NAMES.keys.map { |part| samples.map { |sample| sample[part] } }
        super(@columns.transpose.map(&:sum), "bytes", ends)
      end

      def to_html
        chart = tag(:figure, tag(:figcaption, "RSS at each sample, by part"), super) if @series.size > 1
        tag(:div, legend, chart, class: "columns")
      end

      private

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
        rows = @columns.map.with_index do |column, index|
          change = column.last - column.first
          [[tag(:span, class: "swatch", style: hue(index)), " ", names[index]], bytes(column.last),
           @series.size > 1 ? Figure.new(change, Format.bytes(change, signed: true)) : share(column.last, @series.last)]
        end
        table(["Part", "Bytes", @series.size > 1 ? "Change" : "Share"], rows, sortable: false)
      end
    end
  end
end
