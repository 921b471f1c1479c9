# frozen_string_literal: true

module HeapScope
  # Writes every table that is text: rows of cells under headings, plain columns, and labelled lines.
  class Table
    FORMATS = %i[ascii markdown].freeze
    LABEL_WIDTH = 10

    attr_reader :headings, :rows, :right, :foot_size

    # One plain line for each row, with its cells lined up. `right` has the indexes of the columns set to the right,
    # and `widths` the least width of the first columns.
    def self.columns(rows, right: [], widths: [])
      rows = rows.map { |row| row.map { |cell| Format.plain(cell) } }
      widths = rows.transpose.zip(widths).map { |cells, least| [*cells.map(&:size), *least].max }
      rows.map { |row| line(row, widths, right) }
    end

    def self.line(row, widths, right)
      row.map.with_index { |cell, at| right.include?(at) ? cell.rjust(widths[at]) : cell.ljust(widths[at]) }
         .join("  ").rstrip
    end
    private_class_method :line

    # Each label, indented, beside its first value, and its other values under that.
    def self.labelled(rows, width = LABEL_WIDTH)
      cells = rows.flat_map { |label, values| Array(values).map.with_index { ["", _2.zero? ? label : "", _1] } }
      columns(cells, widths: [0, width])
    end

    # The cells of the columns in `numbers` are our own figures, and are set to the right. The others are escaped.
    # The rows of `foot` sum up, and come last.
    def initialize(headings, rows, numbers: [], foot: [])
      @headings = headings
      @rows = (rows + foot).map { |row| row.map(&:to_s) }
      @foot_size = foot.size
      @right = numbers.map { |heading| headings.index(heading) }
    end

    def render(format)
      lines = Arguments.choice!(:format, format, FORMATS) == :ascii ? ascii : markdown
      "#{lines.join("\n")}\n"
    end

    # The rows, with what the block makes of each cell and of whether it is a figure.
    def map_cells = rows.map { |row| row.map.with_index { |cell, at| yield cell, right.include?(at) } }

    private

    def ascii
      rule = [headings, *rows].transpose.map { |column| "-" * column.map { |cell| Format.plain(cell).size }.max }
      Table.columns([headings, rule, *rows], right:)
    end

    def markdown
      rule = headings.each_index.map { |at| right.include?(at) ? "---:" : "---" }
      body = map_cells { |cell, figure| figure ? cell : Markup.markdown(cell) }
      [headings, rule, *body].map { |row| "| #{row.join(" | ")} |" }
    end
  end
end
