# frozen_string_literal: true

require_relative "flame"

module HeapScope
  module Page
    # One endpoint on the traces page: its spans, its largest lines, and flame graphs of them all.
    class EndpointSection
      include Tags

      # A span with less than this share of the objects, the bytes and the time is folded.
      SMALL = 0.005
      # The field of each measure's bar, and that of its solid part.
      BARS = { "objects" => %i[allocations self_allocations], "bytes" => %i[allocated_bytes self_bytes],
               "time" => %i[duration_ms duration_ms] }.freeze
      LEVELS = { "objects" => "your file, your line, the library's line if it allocated there, and the class",
                 "bytes" => "your file, and your line with the library code that it calls" }.freeze
      OWN = "Own objects are in none of a span's children, and are the solid part of its bar."
      SAMPLED = "Only traced requests have spans, so this time may differ from the mean of all requests."

      # `index` is its rank. The first starts open.
      def initialize(endpoint, index)
        @endpoint = endpoint
        @outline = EndpointOutline.new(endpoint)
        @root = endpoint.root
        @index = index
      end

      def to_html
        tag(:details, tag(:summary, tag(:h2, @endpoint.name)), measures, span_table,
            @outline.first_requests&.then { help(_1) },
            (byte_lines if @endpoint.byte_sites.any?), (lines if @endpoint.sites.any?), flames,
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
        tag(:fieldset, tag(:legend, "Show"), choices)
      end

      def span_table
        fields = %i[calls allocations self_allocations duration_ms allocated_bytes] & [:calls, *@outline.columns.keys]
        rows = [*@outline.spans { !small?(_1) }, @outline.gc.merge(depth: 1)].map { span_row(_1, fields) }
        [help(@endpoint.traced_requests == @endpoint.requests ? OWN : "#{OWN} #{SAMPLED}"),
         table(["Span", "", *fields.map { @outline.columns.fetch(_1, "Calls") }], rows, sortable: false)]
      end

      def small?(span)
        span.duration_ms < SMALL * @root.duration_ms &&
          %i[allocations allocated_bytes].all? { |field| span[field].to_f <= SMALL * @root[field].to_f }
      end

      # A sum stands for its spans' children too, so all of its objects are its own.
      def span_row(span, fields)
        span = { self_allocations: span[:allocations], self_bytes: span[:allocated_bytes], **span }
        [tag(:span, span[:name], class: "span", style: "--depth:#{span[:depth]}"), Figure.new(nil, bars(span)),
         *fields.map { @outline.figure(span, _1) }]
      end

      def bars(span)
        (bytes? ? BARS : BARS.except("bytes")).map do |measure, (all, own)|
          bar(span[all].to_f, @root[all].to_f, own: span[own].to_f, "data-measure": measure)
        end
      end

      def byte_lines
        list = @outline.byte_lines
        [tag(:h3, list.title), help(Flame::CALLS), share_table(list, "Line") { [tag(:code, _1[:site])] }]
      end

      def lines
        list = @outline.app_lines
        rows = share_table(list, "Line", "Classes") do |line|
          [tag(:code, line[:site]), tag(:small, ClassWords.shares(line[:classes], line[:allocations]))]
        end
        [tag(:h3, list.title), rows]
      end

      # The style shows the one that the switch asks for. Lines have no time, so that of objects stays for Time.
      def flames
        [(flame("objects", Flame.of_objects(@endpoint), "Allocating lines") if @endpoint.sites.any?),
         (flame("bytes", Flame.of_bytes(@endpoint), "Bytes by line") if @endpoint.byte_sites.any?)]
      end

      def flame(unit, boxes, label)
        tag(:div, tag(:h3, "Flame graph of #{unit}"), help("From the top: #{LEVELS[unit]}. Choose a box to zoom in."),
            icicle(boxes, unit:, label: "#{label} of #{@endpoint.name}"), "data-flame": unit)
      end
    end
  end
end
