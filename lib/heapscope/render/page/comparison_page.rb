# frozen_string_literal: true

module HeapScope
  module Page
    # Traces against earlier ones: both periods, each change with a link to its endpoint, and how every endpoint fared.
    class ComparisonPage
      include Tags

      SIDES = %w[Before After].freeze
      OVERLAP = "The periods overlap. A request that is in both counts on one side only."

      # `earlier` and `later` are Summaries.
      def initialize(changes, earlier, later)
        @changes = changes
        @sides = [earlier, later]
        @later = TracesPage.new(later, first: changes.changed)
      end

      def to_s
        title = "Traces before and after"
        Page.render(title, [tag(:h1, title, class: (:leaking if @changes.regression?)), periods,
                            [*@changes.verdict, @changes.headline].map { tag(:p, _1) }, changes, endpoints,
                            tag(:h2, "The later traces"), @later.advice, @later.details])
      end

      private

      def periods
        extents = @sides.map { [TracesOutline.new(_1.to_h, _1.endpoints).extent] }
        [definitions(SIDES.zip(extents)), (help(OVERLAP) if overlap?)]
      end

      def overlap?
        starts, ends = @sides.map { _1.to_h[:period] || (return false) }.transpose
        starts.max < ends.min
      end

      def changes
        tables = @changes.endpoint_tables.map { |name, data| [tag(:h3, @later.link(name)), table_of(data)] }
        gc = @changes.gc_table&.then { |title, data| section(title, table_of(data)) }
        [(section("What changed", tables) if tables.any?), gc]
      end

      def endpoints
        counts = @sides.map { |side| side.endpoints.to_h { [_1.name, _1.requests] } }
        rows = @changes.results.map do |name, result|
          [@later.link(name), result, *counts.map { count(_1.fetch(name, 0)) }]
        end
        total = ["Total", nil, *counts.map { count(_1.values.sum) }]
        headings = ["Endpoint", "Result", *SIDES.map { "Requests #{_1.downcase}" }]
        section("Every endpoint", table(headings, rows, foot: [total], search: "endpoints")) if rows.any?
      end
    end
  end
end
