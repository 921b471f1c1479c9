# frozen_string_literal: true

require_relative "endpoint_section"

module HeapScope
  module Page
    # Traces: the advice, the endpoints in order, and each one's spans and lines.
    class TracesPage
      include Tags

      # Later endpoints have a row in the table alone.
      DETAILED = 60

      def initialize(traces)
        @summary = traces.to_h
        @endpoints = traces.endpoints
      end

      def to_s
        title = "Allocations in #{Format.plural(@endpoints.sum(&:requests), "request")}"
        sentences = [*@summary[:advice].map { |advice| advice[:text] }, *@summary[:notes]]
        details = @endpoints.first(DETAILED).map.with_index { |row, index| EndpointSection.new(row, index).to_html }
        Page.render(title, [tag(:h1, title), period, tag(:ul, sentences.map { tag(:li, _1) }, class: "advice"),
                            (ranking if @endpoints.any?), details])
      end

      private

      def period
        from, till = @summary[:period]&.map { |seconds| Time.at(seconds).utc.strftime("%F %T") }
        help("From #{from} to #{till} UTC.") if from
      end

      def ranking
        rows = @endpoints.each_with_index.map do |endpoint, index|
          means = [endpoint.allocations, endpoint.duration_ms, endpoint.gc_ms].map do |stats|
            count(stats&.fetch(:mean))
          end
          [index < DETAILED ? tag(:a, endpoint.name, href: "#endpoint-#{index}") : endpoint.name,
           share(endpoint.share, 1), count(endpoint.requests), count(endpoint.traced_requests), *means]
        end
        text = "Share is of all allocations. Objects and times are means for one request. " \
               "GC time is what a request met, whoever caused it."
        section("Endpoints", help(text),
                table(["Endpoint", "Share", "Requests", "Traced", "Objects", "ms", "GC ms"], rows, search: "endpoints"))
      end
    end
  end
end
