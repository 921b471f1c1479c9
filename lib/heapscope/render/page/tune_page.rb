# frozen_string_literal: true

require_relative "lines_chart"

module HeapScope
  module Page
    # A search for a smaller server: what it saved, the lines to paste, and each setting's memory over time.
    class TunePage
      include Tags

      BASELINE_HUE = 8
      BEST_HUE = 145
      # Each next hue is far from all before it.
      GOLDEN_ANGLE = 137.5

      def initialize(outline)
        @outline = outline
        @hues = { outline.best[:name] => BEST_HUE, outline.baseline[:name] => BASELINE_HUE }
        outline.trials.each { @hues[_1[:name]] ||= ((BASELINE_HUE + (GOLDEN_ANGLE * @hues.size)) % 360).round }
      end

      def to_s
        Page.render(@outline.headline,
                    [tag(:h1, @outline.headline, class: @outline.confirmed? ? "healthy" : "inconclusive"),
                     @outline.winner&.then { tag(:p, _1) }, (answer if @outline.gain?),
                     @outline.warnings.map { tag(:p, _1, class: "next") }, pastes, ranking,
                     @outline.remarks.map { help(_1) }])
      end

      private

      def answer
        headings, *rows = @outline.comparison
        [figures(headings, rows), help(@outline.basis),
         chart("PSS in each trial: red as it is, and green when tuned", [@outline.baseline, @outline.best])]
      end

      def pastes
        @outline.pastes.map do |file, lines|
          section("For #{file}", tag(:pre, tag(:code, lines.map { [_1, raw("\n")] })))
        end
      end

      def ranking
        headings, *rows = @outline.ranking
        return if rows.empty?

        section(@outline.ranking_title,
                chart("PSS in each trial, from its first response", @outline.trials.reject { _1[:out] }),
                figures(headings, rows.map { |name, *cells| [[swatch(name), " ", name], *cells] }),
                help(TuneOutline::KEY))
      end

      def swatch(name) = tag(:span, class: "swatch band", style: "--hue:#{@hues[name]}")

      def figures(headings, rows)
        table(headings, rows.map { |label, *cells| [label, *cells.map { Figure.new(nil, _1) }] }, sortable: false)
      end

      def chart(caption, trials)
        lines = trials.flat_map do |trial|
          trial[:timelines].map do |timeline|
            LinesChart::Line.new(trial[:name], @hues[trial[:name]], timeline.map { _1.values_at(:seconds, :pss_bytes) })
          end
        end
        tag(:figure, tag(:figcaption, caption), LinesChart.new(lines).to_html)
      end
    end
  end
end
