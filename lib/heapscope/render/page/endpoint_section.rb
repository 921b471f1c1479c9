# frozen_string_literal: true

require_relative "flame"

module HeapScope
  module Page
    # One endpoint on the traces page: its spans, its largest lines, and a flame graph of them all.
    class EndpointSection
      include Tags

      # A span with less than this share of both the objects and the time is folded into "other".
      SMALL = 0.005

      Row = Struct.new(:name, :calls, :allocations, :self_allocations, :duration_ms)
      private_constant :Row

      # `index` is its rank. The first starts open.
      def initialize(endpoint, index)
        @endpoint = endpoint
        @root = endpoint.root
        @index = index
      end

      def to_html
        tag(:details, tag(:summary, tag(:h2, @endpoint.name)), measures, span_table, (lines if @endpoint.sites.any?),
            id: "endpoint-#{@index}", class: "endpoint", open: (true if @index.zero?))
      end

      private

      def measures
        choices = { "objects" => "Allocations", "time" => "Time" }.map do |value, text|
          checked = (true if value == (@endpoint.allocations ? "objects" : "time"))
          tag(:label, void(:input, type: "radio", name: "measure-#{@index}", value:, checked:), text)
        end
        tag(:fieldset, tag(:legend, "Bars show"), choices)
      end

      def span_table
        whole = @root.dup.tap { |span| span.name = "The whole request" }
        gc = Row.new("GC pauses, during the above", nil, nil, nil, @endpoint.gc_ms&.fetch(:mean) || 0)
        [help("Own objects are in none of a span's children, and are the solid part of its bar."),
         table(["Span", "", "Calls", "Objects", "Own", "ms"], span_rows(whole, 0) << span_row(gc, 1), sortable: false)]
      end

      def span_rows(span, depth)
        small, large = span.children.partition { |child| small?(child) }
        [span_row(span, depth), *large.flat_map { |child| span_rows(child, depth + 1) },
         *([span_row(other(small), depth + 1)] if small.any? && large.any?)]
      end

      # It stands for its spans' children too, so all of its objects are its own.
      def other(spans)
        sums = %i[calls allocations allocations duration_ms].map { |field| spans.filter_map(&field).reduce(:+) }
        Row.new("other (#{Format.plural(spans.size, "small span")})", *sums)
      end

      def small?(span)
        span.allocations.to_f <= SMALL * @root.allocations.to_f && span.duration_ms < SMALL * @root.duration_ms
      end

      def span_row(span, depth)
        bars = [bar(span.allocations.to_f, @root.allocations.to_f, own: span.self_allocations.to_f,
                                                                   "data-measure": "objects"),
                bar(span.duration_ms, @root.duration_ms, "data-measure": "time")]
        [tag(:span, span.name, class: "span", style: "--depth:#{depth}"), Figure.new(nil, bars),
         *%i[calls allocations self_allocations duration_ms].map { |field| count(span[field]) }]
      end

      def lines
        text = "From the top: your file, your line, the library's line if it allocated there, and the class. " \
               "Choose a box to zoom in."
        [tag(:h3, "Lines"), help("Estimated from samples. A line has the objects of the library code that it calls."),
         line_table, tag(:h3, "Flame graph"), help(text),
         icicle(Flame.boxes(@endpoint), unit: "objects", label: "Allocating lines of #{@endpoint.name}")]
      end

      def line_table
        total = @endpoint.app_lines.sum { |line| line[:allocations] }
        rows = @endpoint.app_lines.first(Format::LINES).map do |line|
          [tag(:code, line[:site]), tag(:small, Format.shares(line[:classes], line[:allocations])),
           count(line[:allocations]), share(line[:allocations], total)]
        end
        table(%w[Line Classes Objects Share], rows, sortable: false)
      end
    end
  end
end
