# frozen_string_literal: true

require_relative "flame"
require_relative "share_table"

module HeapScope
  module Page
    # One endpoint on the traces page: its spans, its largest lines, and a flame graph of them all.
    class EndpointSection
      include Tags

      # A span with less than this share of the objects, the bytes and the time is folded into "other".
      SMALL = 0.005
      # The field of each measure's bar, and that of its solid part.
      BARS = { "objects" => %i[allocations self_allocations], "bytes" => %i[allocated_bytes self_bytes],
               "time" => %i[duration_ms duration_ms] }.freeze

      Row = Struct.new(:name, :calls, :allocations, :self_allocations, :duration_ms, :allocated_bytes, :self_bytes)
      private_constant :Row

      # `index` is its rank. The first starts open.
      def initialize(endpoint, index)
        @endpoint = endpoint
        @root = endpoint.root
        @index = index
      end

      def to_html
        tag(:details, tag(:summary, tag(:h2, @endpoint.name)), measures, span_table,
            EndpointFigures.first_requests(@endpoint)&.then { help(_1) },
            (byte_lines if @endpoint.byte_sites.any?), (lines if @endpoint.sites.any?),
            id: "endpoint-#{@index}", class: "endpoint", open: (true if @index.zero?))
      end

      private

      def bytes? = !@root.allocated_bytes.nil?

      def measures
        names = { "objects" => "Allocations", "bytes" => ("Bytes" if bytes?), "time" => "Time" }.compact
        choices = names.map do |value, text|
          checked = (true if value == (@endpoint.allocations ? "objects" : "time"))
          tag(:label, void(:input, type: "radio", name: "measure-#{@index}", value:, checked:), text)
        end
        tag(:fieldset, tag(:legend, "Bars show"), choices)
      end

      def span_table
        whole = @root.dup.tap { |span| span.name = "The whole request" }
        gc = Row.new("GC pauses, during the above", nil, nil, nil, @endpoint.gc_ms&.fetch(:mean) || 0)
        headings = ["Span", "", "Calls", "Objects", "Own", "ms", *("Bytes" if bytes?)]
        [help("Own objects are in none of a span's children, and are the solid part of its bar."),
         table(headings, span_rows(whole, 0) << span_row(gc, 1), sortable: false)]
      end

      def span_rows(span, depth)
        small, large = span.children.partition { |child| small?(child) }
        [span_row(span, depth), *large.flat_map { |child| span_rows(child, depth + 1) },
         *([span_row(other(small), depth + 1)] if small.any?)]
      end

      # It stands for its spans' children too, so all of its objects are its own.
      def other(spans)
        sums = %i[calls allocations allocations duration_ms allocated_bytes allocated_bytes]
               .map { |field| spans.filter_map(&field).reduce(:+) }
        Row.new("other (#{Format.plural(spans.size, "small span")})", *sums)
      end

      def small?(span)
        span.duration_ms < SMALL * @root.duration_ms &&
          %i[allocations allocated_bytes].all? { |field| span[field].to_f <= SMALL * @root[field].to_f }
      end

      def span_row(span, depth)
        size = span.allocated_bytes ? bytes(span.allocated_bytes) : count(nil)
        [tag(:span, span.name, class: "span", style: "--depth:#{depth}"), Figure.new(nil, bars(span)),
         *%i[calls allocations self_allocations duration_ms].map { |field| count(span[field]) }, *([size] if bytes?)]
      end

      def bars(span)
        (bytes? ? BARS : BARS.except("bytes")).map do |measure, (all, own)|
          bar(span[all].to_f, @root[all].to_f, own: span[own].to_f, "data-measure": measure)
        end
      end

      def byte_lines
        rows = @endpoint.byte_sites.map { |line| [tag(:code, line[:site]), line[:bytes]] }
        [tag(:h3, "Lines by bytes"), help(Flame::ESTIMATED), line_table(%w[Line Bytes], rows, @root.allocated_bytes)]
      end

      def lines
        text = "From the top: your file, your line, the library's line if it allocated there, and the class. " \
               "Choose a box to zoom in."
        rows = @endpoint.app_lines.map do |line|
          [tag(:code, line[:site]), tag(:small, ClassWords.shares(line[:classes], line[:allocations])),
           line[:allocations]]
        end
        [tag(:h3, "Lines"), help(Flame::ESTIMATED), line_table(%w[Line Classes Objects], rows, @root.allocations),
         tag(:h3, "Flame graph"), help(text),
         icicle(Flame.of_objects(@endpoint), unit: "objects", label: "Allocating lines of #{@endpoint.name}")]
      end

      def line_table(headings, rows, whole) = ShareTable.new(headings, rows, whole:).to_html(Format::LINES, "line")
    end
  end
end
