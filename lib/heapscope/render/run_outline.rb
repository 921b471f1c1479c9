# frozen_string_literal: true

module HeapScope
  # What is said of a run, in its text and on its page.
  class RunOutline
    SHOWN = 3
    # A process matters if its peak is this share of the largest, and more than a boot takes.
    MATTERS = 0.25
    LEAST_BYTES = 2 << 20
    LIBRARIES = 6
    NO_GROWTH = "No variable grew steadily through the run."
    GROWTH = "Grew steadily through the run"

    # `fields` are those of the run's JSON.
    def initialize(fields)
      @fields = fields
      @processes = fields[:processes]
    end

    def headline
      program, status, signal, seconds = @fields.values_at(:program, :exit_status, :signal, :seconds)
      ending = signal ? "was ended by SIG#{signal}" : "exited with status #{status}"
      "#{Format.plain(program)} #{ending} after #{duration(seconds)}"
    end

    def shown
      least = [@processes.dig(0, :peak, :bytes).to_i * MATTERS, LEAST_BYTES].max
      @processes.first(SHOWN).select { _1[:peak][:bytes] >= least }
    end

    def remarks
      others = @processes.drop(shown.size)
      return @fields[:limitations] if others.empty?

      kind = shown.any? ? "other Ruby" : "Ruby"
      ["#{Format.plural(others.size, "#{kind} process", "#{kind} processes")} grew by at most " \
       "#{Format.bytes(others.first[:peak][:bytes])}, and #{others.one? ? "is" : "are"} not shown.",
       *@fields[:limitations]]
    end

    def duration(seconds) = "#{Format.count(seconds.round(1))} s"
    def peak(facts) = PeakOutline.new(facts[:peak])
    def parts(facts) = facts[:memory]&.then { MemoryParts.new(_1) }

    def part_shares(facts)
      rows = MemoryParts::NAMES.map { |part, name| { site: name, bytes: facts[:memory][:parts][part] } }
      Shares.new("Parts", rows.sort_by { -_1[:bytes] }, :bytes, limit: rows.size)
    end

    def title(facts)
      name = facts[:program].empty? ? "Ruby" : Format.plain(facts[:program])
      "#{name} (pid #{facts[:pid]}): RSS reached #{Format.bytes(facts[:highest_rss_bytes])}"
    end

    # For a process that could not save at its end.
    def caveat(facts)
      return if facts[:final]

      "It #{facts[:state] == :running ? "is still running" : "did not reach its end"}, so this is its peak as of " \
        "#{duration(facts[:seconds])}, when RSS was #{Format.bytes(facts[:rss_bytes])}."
    end

    def lists(facts)
      loaded = Format.bytes(facts[:loading].sum { _1[:bytes] })
      titles = { libraries: "Libraries whose code made it", loading: "Loading code took #{loaded} of the peak" }
      titles.select { |key, _| facts[key].any? }.map do |key, title|
        rows = facts[key].map { { site: Format.plain(_1[:name]), bytes: _1[:bytes] } }
        Shares.new(title, rows, :bytes, limit: LIBRARIES, nouns: ["smaller library", "smaller libraries"])
      end
    end

    # Each holder's words, its line and its series.
    def growth(facts)
      facts[:growth].first(Format::LINES).map do |row|
        ["#{Format.plain(row[:path])}  (#{ClassWords.of(row[:class_name])})",
         Format.plain(row.values_at(:within, :site).compact.join(", from ")), row[:series]]
      end
    end

    # Nil if there is nothing to say, because the heap was not read.
    def growth_title(facts) = facts[:growth].any? ? GROWTH : (NO_GROWTH if facts[:peak][:garbage_bytes])

    # `appendices` are the texts of other reports.
    def to_text(*appendices)
      Layout.text("heapscope: #{headline}", *shown.flat_map { blocks(_1) }, remarks, *appendices)
    end

    private

    def blocks(facts)
      rows = growth(facts).map do |words, line, series|
        ["", Format.bytes(series.last), Format.sparkline(series), words, line]
      end
      [[title(facts), *caveat(facts)], peak(facts).to_text.chomp, *lists(facts).map(&:lines),
       parts(facts)&.lines&.then { |first, *rest| ["When the holders were read: #{first}", *rest] },
       [*growth_title(facts), *Table.columns(rows, right: [1])]]
    end
  end
end
