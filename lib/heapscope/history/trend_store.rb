# frozen_string_literal: true

module HeapScope
  # A JSON array of timeline rows, `{time, rss_bytes, live_slots, top_class}`. Any number of processes may append.
  class TrendStore
    TOP_CLASSES = 5
    private_constant :TOP_CLASSES

    attr_reader :path

    def initialize(path)
      @path = Arguments.path!(:path, path)
    end

    # Returns all the rows. A damaged file raises InvalidReportError and is left as it is.
    def append(row)
      added = checked(row)
      FileLock.hold(path) do
        rows = (File.zero?(path) ? [] : load) + added
        JsonOutput.save(path, rows)
        rows
      end
    end

    # The rows; none if there is no file yet.
    def load
      File.exist?(path) ? JsonFile.read(path, type: Array) { |rows| Shape.read(rows, Shapes::TIMELINE, "rows") } : []
    end

    # `top_classes` counts the rows that each class led, most first.
    def summary
      rows = load
      leaders = rows.filter_map { |row| row[:top_class]&.to_s }.tally
      { samples: rows.size, rss: span(rows, :rss_bytes), live_slots: span(rows, :live_slots),
        top_classes: leaders.min_by(TOP_CLASSES) { |name, count| [-count, name] }.to_h }
    end

    private

    def checked(row)
      [Shape.read(JsonOutput.plain(Arguments.hash!(:row, row)), Shapes::TIMELINE.first, "row")]
    rescue InvalidReportError => e
      raise ArgumentError, e.message
    end

    def span(rows, key)
      values = rows.filter_map { |row| row[key] }
      { first: values.first, last: values.last, delta: (values.last - values.first if values.any?), max: values.max }
    end
  end
end
