# frozen_string_literal: true

require_relative "flame"
require_relative "growth_chart"

module HeapScope
  module Page
    # A peak: the curve over time, and the lines whose memory was live at its top.
    class PeakPage
      include Tags

      # `lines` are pairs of a line and its bytes, and `stacks` are for the flame graph.
      def initialize(title, fields, lines, stacks)
        @title = title
        @fields = fields
        @lines = lines
        @stacks = stacks
      end

      def to_s
        Page.render(@title, [tag(:h1, @title), @fields[:limitations].map { help(_1) }, curve, (live if @lines.any?)])
      end

      private

      def curve
        ends = ["start", "#{Format.count(@fields[:seconds] * 1000)} ms"]
        section("Over time", help("What the block had allocated and Ruby had not yet freed, garbage included."),
                GrowthChart.new([0, *@fields[:curve]], "bytes", ends).to_html)
      end

      def live
        rows = @lines.map { |line, size| [tag(:code, line), bytes(size), share(size, @fields[:bytes])] }
        [section("Live at the peak", help(Flame::ESTIMATED), table(%w[Line Bytes Share], rows, sortable: false)),
         section("Flame graph", help("From the top: your file, your line, and the library's line if it allocated."),
                 icicle(Flame.boxes("The peak", @stacks), unit: "bytes", label: "Lines that were live at the peak"))]
      end
    end
  end
end
