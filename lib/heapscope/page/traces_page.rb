# frozen_string_literal: true

require_relative "../page"
require_relative "flame"

module HeapScope
  module Page
    # Traces: the advice, the endpoints in order, and each one's spans and lines.
    class TracesPage
      include Tags

      # Later endpoints have a row in the table alone.
      DETAILED = 60
      # A span with less than this share of both the objects and the time is folded into "other".
      SMALL = 0.005

      def initialize(summary, endpoints)
        @summary = summary
        @endpoints = endpoints
      end

      def to_s
        title = "Allocations in #{Format.plural(@endpoints.sum(&:requests), "request")}"
        sentences = [*@summary[:advice].map { |advice| advice[:text] }, *@summary[:notes]]
        details = @endpoints.first(DETAILED).each_with_index.map { |endpoint, index| detail(endpoint, index) }
        Page.render(title, [tag(:h1, title), period, tag(:ul, sentences.map { tag(:li, _1) }, class: "advice"),
                            (ranking if @endpoints.any?), details])
      end

      private

      def period
        from, till = @summary[:period]&.map { |seconds| Time.at(seconds).utc.strftime("%F %T") }
        tag(:p, "From #{from} to #{till} UTC.", class: "help") if from
      end

      def ranking
        rows = @endpoints.each_with_index.map do |endpoint, index|
          means = [endpoint.allocations, endpoint.duration_ms, endpoint.gc_ms].map do |stats|
            count(stats&.fetch(:mean))
          end
          [index < DETAILED ? tag(:a, endpoint.name, href: "#endpoint-#{index}") : endpoint.name,
           share(endpoint.share, 1), count(endpoint.requests), count(endpoint.traced_requests), *means]
        end
        help = "Objects and times are means for one request. GC time is what a request met, whoever caused it."
        section("Endpoints", tag(:p, help, class: "help"),
                table(["Endpoint", "Share of allocations", "Requests", "Traced", "Objects", "ms", "GC ms"], rows,
                      search: "endpoints"))
      end

      def detail(endpoint, index)
        measures = { "objects" => "Allocations", "time" => "Time" }.map do |value, text|
          checked = (true if value == (endpoint.allocations ? "objects" : "time"))
          tag(:label, void(:input, type: "radio", name: "measure-#{index}", value:, checked:), text)
        end
        tag(:details, tag(:summary, tag(:h2, endpoint.name)), tag(:fieldset, tag(:legend, "Bars show"), measures),
            span_table(endpoint), flame(endpoint), id: "endpoint-#{index}", class: "endpoint", open: (if index.zero?
                                                                                                        true
                                                                                                      end))
      end

      def span_table(endpoint)
        root = endpoint.root
        whole = root.dup.tap { |span| span.name = "The whole request" }
        gc_ms = endpoint.gc_ms&.fetch(:mean) || 0
        rows = [*span_rows(whole, root, 0), span_row(root, 1, "GC pauses, during the above", nil, nil, gc_ms)]
        table(["Span", "", "Calls", "Objects", "ms"], rows, sortable: false)
      end

      def span_rows(span, root, depth)
        small, large = span.children.partition { |child| small?(child, root) }
        [span_row(root, depth, span.name, span.calls, span.allocations, span.duration_ms),
         *large.flat_map { |child| span_rows(child, root, depth + 1) },
         *([other_row(small, root, depth + 1)] if small.any? && large.any?)]
      end

      def other_row(spans, root, depth)
        sums = %i[calls allocations duration_ms].map { |field| spans.sum { |span| span[field].to_f } }
        span_row(root, depth, "other (#{Format.plural(spans.size, "small span")})", *sums)
      end

      def small?(span, root)
        span.allocations.to_f <= SMALL * root.allocations.to_f && span.duration_ms < SMALL * root.duration_ms
      end

      def span_row(root, depth, name, *figures)
        calls, objects, time = figures
        bars = [bar(objects.to_f, root.allocations.to_f, "data-measure": "objects"),
                bar(time, root.duration_ms, "data-measure": "time")]
        [tag(:span, name, class: "span", style: "margin-left:#{depth}em"), bars, count(calls), count(objects),
         count(time)]
      end

      def flame(endpoint)
        return if endpoint.sites.empty?

        help = "Estimated from samples. From the top: your file, your line, the library's line if it allocated " \
               "there, and the class. Choose a box to zoom in."
        [tag(:h3, "Lines"), tag(:p, help, class: "help"),
         icicle(Flame.boxes(endpoint), unit: "objects", label: "Allocating lines of #{endpoint.name}")]
      end
    end
  end
end
