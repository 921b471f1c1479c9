# frozen_string_literal: true

require_relative "growth_chart"
require_relative "parts_chart"

module HeapScope
  module Page
    # A Report: the verdict, each leak, and then what was set aside and what could not be checked.
    class LeakPage
      include Tags

      SHOWN = 5
      # These rows of an outline have a table of their own here.
      DRAWN = ["Contains", "Allocated", "Set aside", "Limits"].freeze
      START_LEFT_OUT = "The start of the run is left out of the gain, because it also loads code and fills caches."

      def initialize(report, outline)
        @report = report
        @outline = outline
      end

      def to_s = Page.render(@outline.headline, body(:h1))

      # `heading` is the tag for the verdict.
      def body(heading)
        notes = @outline.notes
        [tag(heading, @outline.headline, class: @report.verdict), summary, @outline.entries.map { leak(_1) },
         definitions(notes.except(*DRAWN)), parts, set_aside, limitations(notes["Limits"]), tables,
         tag(:footer, definitions(@outline.origin))]
      end

      private

      def summary = @outline.summary.then { |rows| definitions(rows) if rows.any? }

      def leak(leak)
        holder = leak.holder
        rows = leak.rows.except(*(DRAWN if holder))
        tag(:article, entry(leak.remark, leak.severity, tag(:code, leak.subject), rows.except("Next"), chart(leak)),
            next_steps(rows["Next"]), (details(holder) if holder))
      end

      def next_steps(steps) = steps && tag(:div, tag(:h3, "What to do next"), steps.map { tag(:p, _1) }, class: "next")

      def chart(entry)
        return unless entry.series.size > 1

        tag(:figure, tag(:figcaption, "Its #{entry.unit} at each sample"),
            GrowthChart.new(entry.series, entry.unit, ends(entry.series)).to_html)
      end

      def ends(series)
        return ["first capture", "last capture"] if @report.metadata[:captures]
        return ["before", "after the suite"] if @report.summary[:suite]

        cycles = (@report.metadata[:cycles] in Integer) ? @report.metadata[:cycles] : series.size - 1
        ["before", "after cycle #{cycles}"]
      end

      def parts
        samples = @report.summary[:memory_parts]
        return unless samples&.any?

        section("Where the memory was", help("What heapscope itself took is left out."),
                PartsChart.new(samples, ends(samples)).to_html)
      end

      def details(holder)
        contents = shares("What it gained#{gain_cycles}", holder.top_classes, "class", "classes") do |row|
          ClassWords.of(row[:name])
        end
        lines = shares("Where that was allocated", holder.allocation_sites, "line") do |row|
          [tag(:code, row[:site]), (tag(:small, "in #{row[:allocated_in]}") if row[:allocated_in])]
        end
        notes = [(START_LEFT_OUT if contents && @report.summary.dig(:gain_cycles, 0).to_i > 1), (lines_note if lines)]
        [tag(:div, contents, lines, class: "columns uneven"), notes.compact.map { help(_1) }]
      end

      def gain_cycles
        first, last = @report.summary[:gain_cycles]
        return unless @report.metadata[:cycles] && last && first < last

        " in cycles #{Format.count(first)} to #{Format.count(last)}"
      end

      def lines_note
        return "Lines are recorded in the later cycles only, so their total is lower." if @report.metadata[:cycles]

        "Lines have only the objects that were recorded, so their total may differ."
      end

      def shares(title, rows, *nouns)
        return if rows.empty?

        rows = rows.map { _1.merge(bytes: _1[:shallow_bytes].to_i) }.sort_by.with_index { |row, at| [-row[:bytes], at] }
        list = Shares.new(title, rows, :bytes, limit: SHOWN, nouns: nouns.map { "more #{_1}" })
        tag(:div, tag(:h3, title), share_table(list, nouns.first.capitalize) { [yield(_1)] })
      end

      def set_aside
        return if @report.set_aside.empty?

        rows = @report.set_aside.map do |holder|
          [tag(:code, holder.path), holder.reason, bytes(holder.bytes_per_cycle)]
        end
        total = ["Total", nil, bytes(@report.set_aside.sum(&:bytes_per_cycle))]
        section("Set aside", tag(:p, "These grew too, and are no finding."),
                table(%w[Path Why Rate], rows, foot: [total]))
      end

      def limitations(lines) = lines && section("Limitations", tag(:ul, lines.map { |line| tag(:li, line) }))

      def tables = @outline.tables.map { |title, data| tag(:details, tag(:summary, title), table_of(data)) }
    end
  end
end
