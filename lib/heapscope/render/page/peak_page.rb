# frozen_string_literal: true

require_relative "flame"
require_relative "growth_chart"
require_relative "share_table"

module HeapScope
  module Page
    # A peak: the curve over time, and the lines whose memory was live at its top.
    class PeakPage
      include Tags

      # `stacks` are for the flame graph.
      def initialize(title, fields, stacks)
        @title = title
        @fields = fields
        @stacks = stacks
      end

      def to_s
        Page.render(@title, [tag(:h1, @title), @fields[:limitations].map { help(_1) }, curve, (live if @stacks.any?)])
      end

      private

      def curve
        ends = ["start", "#{Format.count(@fields[:seconds] * 1000)} ms"]
        section("Over time", help("What the block had allocated and Ruby had not yet freed, garbage included."),
                GrowthChart.new([0, *@fields[:curve]], "bytes", ends).to_html)
      end

      def live
        rows = @fields[:sites].map { |line| [tag(:code, line[:site]), line[:bytes]] }
        [section("Live at the peak", help(Flame::ESTIMATED),
                 ShareTable.new(%w[Line Bytes], rows, whole: @fields[:bytes]).to_html(Format::LINES, "line")),
         section("Flame graph", help("From the top: your file, your line, and the library's line if it allocated."),
                 icicle(Flame.boxes("The peak", @stacks, @fields[:bytes]),
                        unit: "bytes", label: "Lines that were live at the peak"))]
      end
    end
  end
end
