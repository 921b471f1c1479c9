# frozen_string_literal: true

require_relative "endpoint_text"

module HeapScope
  class Traces
    # The totals for a terminal: the answer, the endpoints in order, and then the largest of them in detail.
    class Text
      EMPTY = "No requests were recorded."
      WIDTH = 116
      # The table has this many rows, or one for each endpoint shown in detail if that is more.
      TABLE_ROWS = 20

      def initialize(summary, endpoints, top:)
        @outline = TracesOutline.new(summary, endpoints)
        @top = top
      end

      def to_s
        return Layout.text(nothing) if @outline.endpoints.empty?

        Layout.text(answer, ranking, collections, *@outline.endpoints.first(@top).map { EndpointText.new(_1).lines })
      end

      private

      def answer
        headline, *rest = @outline.advice
        [*(wrap(headline, "") if headline), *rest.flat_map { |text| wrap(text, "- ") }, *notes(@outline.notes)]
      end

      # A note may say the same, with the range that was asked for.
      def nothing
        said, others = @outline.notes.partition { |note| note.start_with?(EMPTY.chop) }
        [said.first || EMPTY, *notes(others)]
      end

      def notes(all) = all.flat_map { |note| wrap(note, "Note: ") }

      def wrap(text, prefix)
        lines = Format.wrap(text, WIDTH - prefix.size)
        lines.each_with_index.map { |line, index| "#{index.zero? ? prefix : " " * prefix.size}#{line}" }
      end

      def collections
        outline = @outline.gc or return
        rows = outline.causes.flat_map do |cause|
          notes = [cause[:started_by], *cause[:setting]&.then { "Setting: #{_1}" }]
          [["", Format.count(cause[:count]), *cause.values_at(:kind, :trigger, :reason)],
           *notes.map { ["", "", "", "", _1] }]
        end
        [outline.headline, *Table.columns(rows, right: [1]), *outline.legend]
      end

      def ranking
        shown = @outline.endpoints.first([TABLE_ROWS, @top].max)
        columns = @outline.columns(shown)
        rows = shown.zip(*columns.values).map { |endpoint, *figures| [endpoint.name, *figures.map(&:text)] }
        ["#{@outline.extent} Objects and times are for one request.",
         Table.new(["Endpoint", *columns.keys], rows, numbers: columns.keys).render(:ascii).chomp,
         *@outline.left_out(shown), *@outline.legend(shown)]
      end
    end
    private_constant :Text
  end
end
