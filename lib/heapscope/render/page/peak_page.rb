# frozen_string_literal: true

require_relative "flame"
require_relative "growth_chart"

module HeapScope
  module Page
    # A peak: the curve over time, and the lines whose memory was live at its top.
    class PeakPage
      include Tags

      # `stacks` are for the flame graph.
      def initialize(title, live, fields, stacks)
        @title = title
        @live = live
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
        [section(@live.title, help(Flame::CALLS), share_table(@live, "Line") { [tag(:code, _1[:site])] }),
         section("Flame graph", help("From the top: your file, your line, and the library's line if it allocated."),
                 icicle(Flame.boxes("The peak", @stacks, @fields[:bytes]),
                        unit: "bytes", label: "Lines that were live at the peak"))]
      end
    end
  end
end
