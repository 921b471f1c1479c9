# frozen_string_literal: true

require_relative "../report/html"
require_relative "growth_chart"

module HeapScope
  module Page
    # A postmortem: each group of like processes with the timeline of its worst, and then the leaks.
    class PostmortemPage
      include Tags

      def initialize(processes, report)
        @report = report
        @outline = PostmortemOutline.new(processes, report)
      end

      def to_s = Page.render(@outline.headline, body(:h1))

      # `heading` is the tag of its headline.
      def body(heading)
        [tag(heading, @outline.headline, class: @report.verdict), @outline.groups.map { card(_1) },
         @outline.rest&.then { help(_1) }, leaks]
      end

      private

      def card(group)
        facts = group.first
        tag(:article, entry(@outline.state(facts), ("high" if @outline.abrupt?(facts)), @outline.title(group),
                            @outline.rows(group), timeline(facts)))
      end

      def timeline(facts)
        seconds, bytes = %i[seconds rss_bytes].map { |key| facts[:timeline].map { |tick| tick[key] } }
        ends = facts.values_at(:started_at, :last_seen_at).map { |time| time.strftime("%F %T") }
        tag(:figure, tag(:figcaption, "Its RSS over its life (UTC)"),
            GrowthChart.new(bytes, "bytes", ends, times: seconds).to_html)
      end

      def leaks = @outline.leaks? ? Page.of(@report).body(:h2) : tag(:h2, @outline.verdict)
    end
  end
end
