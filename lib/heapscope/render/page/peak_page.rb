# frozen_string_literal: true

require_relative "flame"
require_relative "growth_chart"

module HeapScope
  module Page
    # A peak: what to do, the curve over time, and the holders and the lines at its top.
    class PeakPage
      include Tags

      def initialize(outline)
        @outline = outline
        @fields = outline.fields
      end

      def to_s = Page.render(@outline.headline, [summary(:h1), curve, details])

      # `heading` is the tag of its headline.
      def summary(heading)
        [tag(heading, @outline.headline), @outline.advice.map { tag(:p, _1) }, @outline.remarks.map { help(_1) }]
      end

      def details = [@outline.lists.map { list(_1) }, (flame if @fields[:lines].any?)]

      private

      def curve
        section("Over time", help("What the block had allocated and Ruby had not yet freed, garbage included."),
                GrowthChart.new([0, *@fields[:curve]], "bytes", ["start", @outline.duration]).to_html)
      end

      def list(shares)
        section(shares.title, share_table(shares, "Where", "Class") { [tag(:code, _1[:site]), _1[:detail]] })
      end

      # Samples bound the number of lines, so none is folded away, and a search finds each.
      def flame
        stacks = @fields[:lines].flat_map do |line|
          line[:classes].map do |name, bytes|
            [line.values_at(:site, :within).compact, bytes, line[:garbage] ? "#{ClassWords.of(name)} garbage" : name]
          end
        end
        section("Flame graph", help("From the top: your file, your line, the library's line, and the class."),
                icicle(Flame.boxes("The peak", stacks, @fields[:bytes], small: 0),
                       unit: "bytes", label: "Lines that made the peak"))
      end
    end
  end
end
