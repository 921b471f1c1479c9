# frozen_string_literal: true

module HeapScope
  # The one row that stands for all those that a list leaves out.
  module Rest
    # The sum of `rows`, with a name such as "3 more lines" under `key`. It is nil if there are none.
    def self.row(rows, noun, nouns = "#{noun}s", key: :name)
      sum(rows).merge(key => Format.plural(rows.size, noun, nouns)) if rows.any?
    end

    # The total of each figure that any of the rows has.
    def self.sum(rows)
      figures = rows.map { |row| row.select { |_, value| value.is_a?(Numeric) } }
      figures.flat_map(&:keys).uniq.to_h { |key| [key, figures.sum { |row| row.fetch(key, 0) }] }
    end
  end
end
