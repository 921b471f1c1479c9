# frozen_string_literal: true

module HeapScope
  # Rows of cells under headings, for a terminal, Markdown or HTML.
  class Table
    FORMATS = %i[ascii markdown].freeze

    attr_reader :rows

    # The cells of the columns in `numbers` are our own figures, and are set to the right. The others are escaped.
    def initialize(headings, rows, numbers: [])
      @headings = headings
      @rows = rows.map { |row| row.map(&:to_s) }
      @numeric = headings.map { |heading| numbers.include?(heading) }
    end

    def render(format)
      lines = Arguments.choice!(:format, format, FORMATS) == :ascii ? ascii : markdown
      "#{lines.join("\n")}\n"
    end

    def to_html
      body = escaped { |cell| Markup.html(cell) }.map { |row| html_row("td", row) }
      ["<table>", html_row("th", @headings), *body, "</table>"].join("\n")
    end

    private

    def escaped = rows.map { |row| row.zip(@numeric).map { |cell, numeric| numeric ? cell : yield(cell) } }

    def ascii
      body = escaped { |cell| Format.plain(cell) }
      rule = [@headings, *body].transpose.map { |column| "-" * column.map(&:size).max }
      Format.columns([@headings, rule, *body], right: @numeric.each_index.select { |index| @numeric[index] })
    end

    def markdown
      rule = @numeric.map { |numeric| numeric ? "---:" : "---" }
      [@headings, rule, *escaped { |cell| Markup.markdown(cell) }].map { |row| "| #{row.join(" | ")} |" }
    end

    def html_row(tag, cells)
      tags = cells.zip(@numeric).map { |cell, right| "<#{tag}#{' class="number"' if right}>#{cell}</#{tag}>" }
      "<tr>#{tags.join}</tr>"
    end
  end
end
