# frozen_string_literal: true

module HeapScope
  class Traces
    # An endpoint's spans as lines of text, each with a bar for its part of the request's objects.
    class SpanTree
      BAR_WIDTH = 20
      # A span is folded if it has less than this share of the request's objects, its bytes and its time...
      SMALL = 0.02
      # ...unless it, or one inside it, runs this often, as the query of an N+1 does.
      MANY_CALLS = 10
      LEGEND = "█ own  ░ in children"
      SUMS = %i[allocations allocated_bytes duration_ms].freeze
      COLUMNS = { allocations: "Objects", self_allocations: "Own", allocated_bytes: "Bytes", duration_ms: "ms" }.freeze

      def initialize(endpoint)
        @endpoint = endpoint
        @root = endpoint.root
        @columns = @root.allocated_bytes ? COLUMNS : COLUMNS.except(:allocated_bytes)
      end

      def lines
        spans = @root.calls.zero? ? [time_row(@endpoint.duration_ms, "(no request was traced)")] : rows(@root, 0)
        headings = [@root.allocations&.positive? ? LEGEND : "", *@columns.values, "Span"]
        gc = time_row(@endpoint.gc_ms, "GC, within the times above#{gc_spread}")
        Table.columns([headings, *spans, gc], right: [*1..@columns.size])
      end

      private

      def rows(span, depth)
        shown, small = span.children.partition { |child| notable?(child) }
        [span_row(span, depth, depth.zero? ? "(whole request)" : label(span)),
         *shown.flat_map { |child| rows(child, depth + 1) }, *folded(small, depth + 1)]
      end

      def notable?(span)
        SUMS.any? { |field| span[field].to_f > @root[field].to_f * SMALL } || repeated?(span)
      end

      def repeated?(span) = span.calls >= MANY_CALLS || span.children.any? { |child| repeated?(child) }

      def folded(spans, depth)
        count = size(spans)
        return spans.map { |span| span_row(span, depth, label(span)) } if count <= 1

        sum = Span.new(**SUMS.to_h { |field| [field, (spans.sum(&field) if @root[field])] })
        [span_row(sum, depth, "(#{Format.plural(count, "smaller span")})")]
      end

      def size(spans) = spans.sum { |span| 1 + size(span.children) }

      def label(span)
        calls = span.calls < 0.05 ? "<0.1" : Format.count(span.calls)
        "#{Format.plain(span.name)}#{"  ×#{calls}" unless calls == "1"}"
      end

      def span_row(span, depth, label)
        figures = @columns.keys.map do |field|
          span[field]&.then { field == :allocated_bytes ? Format.bytes(_1) : Format.count(_1) }.to_s
        end
        [bar(span), *figures, "#{"  " * depth}#{label}"]
      end

      def time_row(stats, label) = [*[""] * @columns.size, stats ? Format.count(stats[:mean]) : "", label]

      def gc_spread
        stats = @endpoint.gc_ms
        " (p95 #{Format.count(stats[:p95])} ms, max #{Format.count(stats[:max])} ms)" if stats&.fetch(:max)&.positive?
      end

      # Solid for the span's own objects, and shaded for those of the spans inside it.
      def bar(span)
        return "" unless @root.allocations&.positive? && span.allocations.positive?

        all, own = [span.allocations, span.self_allocations.to_f].map do |objects|
          (objects * BAR_WIDTH / @root.allocations).round.clamp(0, BAR_WIDTH)
        end
        all.zero? ? "▏" : ("█" * own).ljust(all, "░")
      end
    end
    private_constant :SpanTree
  end
end
