# frozen_string_literal: true

module HeapScope
  class Traces
    # An endpoint for a terminal: its spans, each with a bar for its part of the request's objects, and then its lines.
    class EndpointText
      BAR_WIDTH = 20
      # A span is folded if it has less than this share of the request's objects, its bytes and its time...
      SMALL = 0.02
      # ...unless it, or one inside it, runs this often, as the query of an N+1 does.
      MANY_CALLS = 10
      LEGEND = "█ own  ░ in children"
      APP_SITES = 2

      def initialize(endpoint)
        @endpoint = endpoint
        @outline = EndpointOutline.new(endpoint)
        @root = endpoint.root
      end

      def lines
        by_bytes = @outline.byte_lines.lines(rest: false) if @endpoint.byte_sites.any?
        body = Layout.text([*spans, *@outline.first_requests], *by_objects, by_bytes)
        [Format.plain(@endpoint.name), *body.lines.map { "  #{_1}".rstrip }]
      end

      private

      def spans
        rows = [*@outline.spans { notable?(_1) }, @outline.gc].map do |row|
          [bar(row), *@outline.columns.keys.map { row[_1] && @outline.figure(row, _1).text }, label(row)]
        end
        headings = [@root.allocations&.positive? ? LEGEND : "", *@outline.columns.values, "Span"]
        Table.columns([headings, *rows], right: [*1..@outline.columns.size])
      end

      def notable?(span) = EndpointOutline::SUMS.any? { span[_1].to_f > @root[_1].to_f * SMALL } || repeated?(span)
      def repeated?(span) = span.calls >= MANY_CALLS || span.children.any? { |child| repeated?(child) }

      def label(row)
        calls = row[:calls] < 0.05 ? "<0.1" : Format.count(row[:calls]) if row[:children] && row[:depth].positive?
        "#{"  " * row[:depth]}#{row[:name]}#{"  ×#{calls}" if calls && calls != "1"}"
      end

      # Solid for the span's own objects, and shaded for those of the spans inside it.
      def bar(row)
        return "" unless @root.allocations&.positive? && row[:allocations]&.positive?

        all, own = [row[:allocations], row[:self_allocations].to_f].map do |objects|
          (objects * BAR_WIDTH / @root.allocations).round.clamp(0, BAR_WIDTH)
        end
        all.zero? ? "▏" : ("█" * own).ljust(all, "░")
      end

      # The app's own lines come first, because those are what people can change. Where they allocate everything
      # themselves, one list says it all.
      def by_objects
        return [] if @endpoint.sites.empty?

        own = @outline.app_lines if @endpoint.sites.any? { |site| site[:app_sites].any? }
        first, second = [*own, @outline.sites].map { list(_1) }
        [[*first, *@outline.files&.then { list(_1) }], second]
      end

      def list(shares)
        rows = shares.shown.flat_map do |site, objects|
          words = [site[:site], *site[:classes]&.then { ClassWords.shares(_1, objects) }].join("  ")
          [shares.cells(words, objects), *callers(site[:app_sites], objects)]
        end
        widths = [Format.count(shares.whole).size + 2, 4]
        [shares.title, *Table.columns(rows + shares.rest_cells, right: [0, 1], widths:)]
      end

      def callers(lines, objects) = lines&.any? ? [["", "", "  from #{Format.shares(lines, objects, APP_SITES)}"]] : []
    end
    private_constant :EndpointText
  end
end
