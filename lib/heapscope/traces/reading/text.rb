# frozen_string_literal: true

require_relative "span_tree"
require_relative "line_list"

module HeapScope
  class Traces
    # The totals for a terminal: the answer, the endpoints in order, and then the largest of them in detail.
    class Text
      EMPTY = "No requests were recorded."
      WIDTH = 116
      # The table has this many rows, or one for each endpoint shown in detail if that is more.
      TABLE_ROWS = 20
      NUMBERS = ["Share", "Requests", "Traced", "Objects", "p95", "ms", "p95 ms", "GC ms"].freeze

      def initialize(summary, endpoints, top:)
        @summary = summary
        @endpoints = endpoints
        @top = top
      end

      def to_s
        sections = @endpoints.empty? ? [nothing] : [answer, ranking, *@endpoints.first(@top).map { detail(_1) }]
        "#{sections.reject(&:empty?).map { |lines| lines.join("\n") }.join("\n\n")}\n"
      end

      private

      def answer
        headline, *rest = @summary[:advice].map { |advice| advice[:text] }
        [*(wrap(headline, "") if headline), *rest.flat_map { |text| wrap(text, "- ") },
         *notes([*@summary[:notes], *EndpointFigures.doubt(@endpoints, @summary[:advice])])]
      end

      # A note may say the same, with the range that was asked for.
      def nothing
        said, others = @summary[:notes].partition { |note| note.start_with?(EMPTY.chop) }
        [said.first || EMPTY, *notes(others)]
      end

      def notes(all) = all.flat_map { |note| wrap(note, "Note: ") }

      def wrap(text, prefix)
        lines = Format.wrap(text, WIDTH - prefix.size)
        lines.each_with_index.map { |line, index| "#{index.zero? ? prefix : " " * prefix.size}#{line}" }
      end

      def ranking
        shown = @endpoints.first([TABLE_ROWS, @top].max)
        ["#{Format.plural(@endpoints.sum(&:requests), "request")}#{period}. Objects and times are for one request.",
         table(shown).render(:ascii).chomp, *left_out(@endpoints.drop(shown.size)), *EndpointFigures.legend(shown)]
      end

      def table(shown)
        bytes = EndpointFigures.byte_columns(shown)
        rows = shown.zip(*bytes.values).map do |endpoint, *sizes|
          row(endpoint) + sizes.map do
                            _1 ? Format.bytes(_1) : "-"
                          end
        end
        Table.new(["Endpoint", *NUMBERS, *bytes.keys], rows, numbers: NUMBERS + bytes.keys)
      end

      def period
        from, till = @summary[:period]&.map { |seconds| Time.at(seconds).utc.strftime("%F %T") }
        return unless from

        from == till ? " at #{from} UTC" : " from #{from} to #{till.delete_prefix(from[/\A\S+ /])} UTC"
      end

      def row(endpoint)
        objects, time, gc = endpoint.to_h.values_at(:allocations, :duration_ms, :gc_ms).map(&:to_h)
        counts = [endpoint.requests, endpoint.traced_requests, objects[:p95], *time.values_at(:mean, :p95), gc[:mean]]
        [endpoint.name, endpoint.allocations ? Format.percent(endpoint.share, 1) : "-",
         *counts.map { |figure| figure ? Format.count(figure) : "-" }.insert(2, EndpointFigures.objects(endpoint))]
      end

      def left_out(rest)
        return if rest.empty?

        "and #{Format.plural(rest.size, "more endpoint")}, with #{Format.percent(rest.sum(&:share), 1)} of allocations"
      end

      def detail(endpoint)
        body = [[*SpanTree.new(endpoint).lines, *EndpointFigures.first_requests(endpoint)],
                *LineList.new(endpoint).sections]
        [Format.plain(endpoint.name), *body.flat_map { |lines| ["", *lines.map { |line| "  #{line}".rstrip }] }.drop(1)]
      end
    end
    private_constant :Text
  end
end
