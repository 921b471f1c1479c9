# frozen_string_literal: true

module HeapScope
  # The largest parts of a whole, under a title, and one row for the other parts.
  class Shares
    # What samples missed.
    UNSAMPLED = "not sampled"

    attr_reader :title, :whole, :shown

    # `rows` come largest first, with their amounts under `key`, which is :bytes or :allocations. `whole` is the exact
    # total, where they are estimates from samples. `nouns` are the singular and the plural for a row left out.
    def initialize(title, rows, key, whole: nil, limit: Format::LINES, nouns: ["smaller line"])
      @title = title
      @key = key
      @listed = rows.sum { _1[key] }
      @whole = whole || @listed
      @shown = rows.first(limit).map { [_1, _1[key]] }
      @rest = Rest.row(rows.drop(limit), *nouns)&.values_at(:name, key)
    end

    def heading = @key == :bytes ? "Bytes" : "Objects"
    def figure(amount) = @key == :bytes ? Figure.bytes(amount) : Figure.count(amount)

    # The name and the amount of each row that makes those shown add up, and then of the total.
    def foot
      missed = (whole - @listed).round(1)
      [@rest, ([UNSAMPLED, missed] if missed.positive?), ["Total", whole]].compact
    end

    # A row of text: its amount, its share and its words.
    def cells(words, amount) = [figure(amount).text, Format.percent(amount, whole), words]
    def rest_cells = @rest ? [cells("(#{@rest.first})", @rest.last)] : []

    # The title and a list of lines, as text.
    def lines(rest: true)
      rows = shown.map { |row, amount| cells(words(row), amount) } + (rest ? rest_cells : [])
      [title, *Table.columns(rows.map { ["", *_1] }, right: [1, 2])]
    end

    private

    def words(row) = row[:detail] ? "#{row[:site]}  (#{row[:detail]})" : row[:site]
  end
end
