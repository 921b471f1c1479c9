# frozen_string_literal: true

require_relative "growth_chart"

module HeapScope
  module Page
    # A run: each process that matters with its RSS, its peak and its growth, and then any postmortem and traces.
    class RunPage
      include Tags

      # `postmortem` and `traces` may be nil.
      def initialize(outline, postmortem, traces)
        @outline = outline
        @others = [(PostmortemPage.new(postmortem.processes, postmortem.report) if postmortem),
                   (TracesPage.new(traces) if traces)].compact
      end

      def to_s
        Page.render(@outline.headline, [tag(:h1, @outline.headline), @outline.remarks.map { help(_1) },
                                        @outline.shown.map { process(_1) }, @others.map { _1.body(:h2) }])
      end

      private

      def process(facts)
        peak = PeakPage.new(@outline.peak(facts))
        [section(@outline.title(facts), @outline.caveat(facts)&.then { help(_1) }, rss(facts)), peak.summary(:h2),
         peak.details, @outline.lists(facts).map { list(_1) }, parts(facts), growth(facts)]
      end

      def rss(facts)
        seconds, bytes = facts[:timeline].map { _1.values_at(:seconds, :rss_bytes) }.transpose
        ends = ["start", @outline.duration(seconds.last)]
        chart("RSS over time", GrowthChart.new(bytes, "bytes", ends, times: seconds))
      end

      def chart(caption, chart) = tag(:figure, tag(:figcaption, caption), chart.to_html)
      def list(shares) = section(shares.title, share_table(shares, "Library") { [tag(:code, _1[:site])] })

      def parts(facts)
        parts = @outline.parts(facts) or return
        section("When the holders were read: #{parts.headline}",
                share_table(@outline.part_shares(facts), "Part") { [_1[:site]] }, parts.sentences.map { help(_1) })
      end

      def growth(facts)
        title = @outline.growth_title(facts) or return
        charts = @outline.growth(facts).map do |words, line, series|
          chart([tag(:code, words), " ", line], GrowthChart.new(series, "bytes", %w[start end]))
        end
        charts.empty? ? tag(:p, title) : section(title, charts)
      end
    end
  end
end
