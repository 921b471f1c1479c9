# frozen_string_literal: true

module HeapScope
  # Sorts classes by how much of their first population is left at the last sample.
  module Ages
    # The bucket is the first whose bound the ratio of last to first is under.
    BUCKETS = { young: 0.2, middle_aged: 0.7, long_lived: Float::INFINITY }.freeze
    NOTE = "This compares the class's counts. It does not follow single objects."
    TOO_FEW = "A bucket needs two samples from the time that the class first had an instance."
    SHOWN = 20

    # A class that appears late is measured from its first sample with an instance.
    def self.row(name, series)
      present = series.drop_while(&:zero?)
      return { class: name, bucket: :unknown, series:, survived_ratio: nil, note: TOO_FEW } if present.size < 2

      ratio = present.last.fdiv(present.first)
      { class: name, bucket: BUCKETS.find { |_, bound| ratio < bound }.first, series:, survived_ratio: ratio.round(4),
        note: NOTE }
    end

    # The rows of the classes with the highest ratio.
    def self.oldest(series_by_name, limit = SHOWN)
      rows = series_by_name.map { |name, series| row(name, series) }
      rows.sort_by { |row| [-(row[:survived_ratio] || -1), -row[:series].last, row[:class]] }.first(limit)
    end
  end
end
