# frozen_string_literal: true

require_relative "endpoint_section"

module HeapScope
  module Page
    # Traces: the advice, the endpoints in order, and each one's spans and lines.
    class TracesPage
      include Tags

      # Later endpoints have a row in the table alone.
      DETAILED = 60
      LEGEND = "Share is of all allocations, and RSS growth is of all requests. The other figures are means for one " \
               "request. GC time is what a request met, whoever caused it."

      # `changes` are a comparison's with earlier traces.
      def initialize(traces, changes = nil)
        @changes = changes
        @summary = traces.to_h
        @endpoints = traces.endpoints
      end

      def to_s
        title = "Allocations in #{Format.plural(@endpoints.sum(&:requests), "request")}"
        details = @endpoints.first(DETAILED).map.with_index { |row, index| EndpointSection.new(row, index).to_html }
        Page.render(title, [tag(:h1, title), period, (changes if @changes),
                            tag(:ul, sentences.map { tag(:li, _1) }, class: "advice"),
                            (ranking if @endpoints.any?), details])
      end

      private

      def sentences
        advice = @summary[:advice]
        [*advice.map { |piece| piece[:text] }, *@summary[:notes], *EndpointFigures.doubt(@endpoints, advice)]
      end

      def period
        from, till = @summary[:period]&.map { |seconds| Time.at(seconds).utc.strftime("%F %T") }
        help("From #{from} to #{till} UTC.") if from
      end

      def changes
        tables = @changes.tables.map do |name, rows|
          cells = rows.map { |label, *rest| [label, *rest.map { |text| Figure.new(nil, text) }] }
          [tag(:h3, name), table(Changes::HEADINGS, cells, sortable: false)]
        end
        [section("Against the earlier traces", tag(:p, @changes.headline), tables, @changes.remarks.map { help(_1) }),
         tag(:h2, "Advice")]
      end

      def ranking
        sizes = EndpointFigures.byte_columns(@endpoints)
        rows = @endpoints.zip(*sizes.values).each_with_index.map do |(endpoint, *figures), index|
          row(endpoint, index) + figures.map { |figure| figure ? bytes(figure) : count(nil) }
        end
        headings = ["Endpoint", "Share", "Requests", "Traced", "Objects", "ms", "GC ms", *sizes.keys]
        section("Endpoints", help([LEGEND, *EndpointFigures.legend(@endpoints)].join(" ")),
                table(headings, rows, foot: [total(headings.size, sizes["RSS growth"])], search: "endpoints"))
      end

      # Means have no sum.
      def total(width, growth)
        sums = ["Total", share(@endpoints.sum(&:share), 1), count(@endpoints.sum(&:requests)),
                count(@endpoints.sum(&:traced_requests))]
        last = growth ? [bytes(growth.sum)] : []
        sums + Array.new(width - sums.size - last.size) { Figure.new } + last
      end

      def row(endpoint, index)
        [index < DETAILED ? tag(:a, endpoint.name, href: "#endpoint-#{index}") : endpoint.name,
         share(endpoint.share, 1), count(endpoint.requests), count(endpoint.traced_requests),
         Figure.new(endpoint.allocations&.fetch(:mean), EndpointFigures.objects(endpoint)),
         *[endpoint.duration_ms, endpoint.gc_ms].map { |stats| count(stats&.fetch(:mean)) }]
      end
    end
  end
end
