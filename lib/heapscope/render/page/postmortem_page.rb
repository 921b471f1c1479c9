# frozen_string_literal: true

require_relative "growth_chart"

module HeapScope
  module Page
    # A postmortem: each process with its timeline, and then the leaks.
    class PostmortemPage
      include Tags

      def initialize(processes, report)
        @report = report
        @outline = PostmortemOutline.new(processes, report)
      end

      def to_s
        Page.render(@outline.headline, [tag(:h1, @outline.headline, class: @report.verdict),
                                        @outline.shown.map { process(_1) }, @outline.rest&.then { help(_1) }, leaks])
      end

      private

      def process(facts)
        rows = @outline.rows(facts).transform_values { |values| values.map { |value| value.sub(/  [▁-█]+/, "") } }
        tag(:article, tag(:p, @outline.state(facts), class: "badge #{"high" if facts[:state] == :killed}"),
            tag(:h2, @outline.title(facts)), tag(:div, definitions(rows), timeline(facts), class: "columns"))
      end

      def timeline(facts)
        seconds, bytes = %i[seconds rss_bytes].map { |key| facts[:timeline].map { |tick| tick[key] } }
        ends = facts.values_at(:started_at, :last_seen_at).map { |time| time.strftime("%F %T") }
        tag(:figure, tag(:figcaption, "Its RSS over its life (UTC)"),
            GrowthChart.new(bytes, "bytes", ends, times: seconds).to_html)
      end

      def leaks
        return tag(:h2, @outline.verdict) unless @outline.leaks?

        Report::HTML.page(@report).sections(:h2)
      end
    end
  end
end
