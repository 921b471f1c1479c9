# frozen_string_literal: true

require_relative "growth_chart"

module HeapScope
  module Page
    # Several series of bytes on the same axes.
    class LinesChart < GrowthChart
      # `points` are pairs of seconds and bytes.
      Line = Struct.new(:name, :hue, :points)

      def initialize(lines)
        @lines = lines
        times, series = lines.flat_map(&:points).sort.transpose
        super(series, "bytes", ["0 s", "#{Format.count(times.last.round(1))} s"], times:)
      end

      private

      def description
        ends = @lines.uniq(&:name).map { "#{_1.name} ends at #{amount(_1.points.last.last)}" }
        ends.join("; ")
      end

      def marks
        @lines.map do |line|
          points = line.points.map { |seconds, bytes| [x_at(seconds), y(bytes)] }
          tag(:polyline, tag(:title, line.name), points: outline(points), class: "line", style: "--hue:#{line.hue}")
        end
      end
    end
  end
end
