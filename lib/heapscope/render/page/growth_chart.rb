# frozen_string_literal: true

module HeapScope
  module Page
    # A series as a line, on an axis that starts at zero.
    class GrowthChart
      include Tags

      LEFT = 58
      RIGHT = 350
      TOP = 12
      BOTTOM = 122
      MAX_DOTS = 60

      # `ends` label the ends of the time axis. `times` start at zero, and are for values that are not evenly spaced.
      def initialize(series, unit, ends, times: series.each_index.to_a)
        @times = times
        @series = series
        @unit = unit
        @ends = ends
        @peak = [series.max, 1].max
      end

      def to_html
        tag(:svg, axes, marks, viewBox: "0 0 360 145", class: "chart", role: "img",
                               "aria-label": description)
      end

      private

      def description
        top = ", and at most #{amount(@series.max)}" if @series.max > [@series.first, @series.last].max
        "From #{amount(@series.first)} to #{amount(@series.last)}#{top}"
      end

      def marks
        points = @series.each_with_index.map { |value, index| [x(index), y(value)] }
        dots = points.zip(@series).map { |(cx, cy), value| tag(:circle, tag(:title, amount(value)), cx:, cy:, r: 3) }
        [tag(:polyline, points: outline(points)), (dots if dots.size <= MAX_DOTS)]
      end

      def outline(points) = points.map { |point| point.join(",") }.join(" ")
      def x(index) = x_at(@times[index])
      def x_at(time) = (LEFT + ((RIGHT - LEFT) * time.fdiv(@times.last.nonzero? || 1))).round(1)
      def y(value) = (BOTTOM - ((BOTTOM - TOP) * value.fdiv(@peak).clamp(0, 1))).round(1)
      def figure(value) = @unit == "bytes" ? Format.bytes(value) : Format.count(value)
      def amount(value) = @unit == "bytes" ? figure(value) : "#{figure(value)} #{@unit}"

      def axes
        levels = [0, @peak].map do |value|
          [tag(:line, x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value)),
           tag(:text, figure(value), x: LEFT - 8, y: y(value) + 4, "text-anchor": "end")]
        end
        [levels, tag(:text, @ends.first, x: LEFT, y: 140),
         tag(:text, @ends.last, x: RIGHT, y: 140, "text-anchor": "end")]
      end
    end
  end
end
