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
      GC_HEADINGS = %w[Cause Collections Reason].freeze

      # The endpoints that `first` names get the first sections, however many they are.
      def initialize(traces, first: [])
        @outline = TracesOutline.new(traces.to_h, traces.endpoints)
        @endpoints = traces.endpoints
        @detailed = first.map { traces[_1] } + @endpoints.first(DETAILED).reject { first.include?(_1.name) }
      end

      def to_s = Page.render(title, body(:h1))

      # `heading` is the tag of its title.
      def body(heading)
        [tag(heading, title), (help(@outline.extent) if @endpoints.any?), advice, (ranking if @endpoints.any?), details]
      end

      def advice = tag(:ul, (@outline.advice + @outline.notes).map { tag(:li, _1) }, class: "advice")

      # Why the GC ran, and the endpoints' sections.
      def details
        [@outline.gc&.then { collections(_1) }, @detailed.map.with_index { EndpointSection.new(_1, _2).to_html }]
      end

      # An endpoint's name, which leads to its section if it has one.
      def link(name) = @detailed.index { _1.name == name }&.then { tag(:a, name, href: "#endpoint-#{_1}") } || name

      private

      def title = "Allocations in #{@outline.requests}"

      def collections(outline)
        rows = outline.causes.map do |cause|
          ["#{cause[:kind]}, #{cause[:trigger]}", count(cause[:count]),
           [*cause.values_at(:reason, :started_by), *cause[:setting]&.then { "Setting: #{_1}" }].map { tag(:div, _1) }]
        end
        foot = [["Total", count(outline.total), ""]]
        section("Why the GC ran", help([outline.headline, *outline.legend].join(" ")),
                (table(GC_HEADINGS, rows, foot:, sortable: false) if rows.any?))
      end

      def ranking
        columns = @outline.columns(@endpoints).except("p95", "p95 ms")
        rows = @endpoints.zip(*columns.values).map do |endpoint, part, *figures|
          [link(endpoint.name), share(part.value, 1, part.text), *figures]
        end
        section("Endpoints", help([LEGEND, *@outline.legend(@endpoints)].join(" ")),
                table(["Endpoint", *columns.keys], rows, foot: [total(columns)], search: "endpoints"))
      end

      # Means have no sum.
      def total(columns)
        sums = { "Share" => share(@endpoints.sum(&:share), 1), "Requests" => count(@endpoints.sum(&:requests)),
                 "Traced" => count(@endpoints.sum(&:traced_requests)),
                 "RSS growth" => bytes(columns["RSS growth"]&.sum(&:value)) }
        ["Total", *columns.keys.map { sums.fetch(_1, Figure.new) }]
      end
    end
  end
end
