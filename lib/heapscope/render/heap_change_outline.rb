# frozen_string_literal: true

module HeapScope
  # What one heap has that an earlier one did not, for the text, the JSON and the page.
  class HeapChangeOutline
    include HeapFriend

    LEFT_OUT = "The figures leave out what differs between any two runs: Ruby's caches, garbage and threads' stacks."
    MIXED = "one file is a dump and the other a saved heap, and those count and name objects differently; " \
            "give two of one kind"

    # It lists the `top` libraries that changed most. Without a `threshold`, nothing is a regression.
    def initialize(earlier, later, top:, threshold: nil)
      @heaps = [earlier, later]
      raise InvalidReportError, MIXED if origins(:is_dump).size > 1

      @top = top
      @threshold = threshold
      @change = HeapChange.new(*@heaps.map { sizes(_1) })
    end

    def total = @change.total
    def regression? = !@threshold.nil? && @change.grew_past?(@threshold)
    def divided? = @heaps.all? { _1.native.libraries? }

    def headline
      before, after, change = total.values_at(:before_bytes, :after_bytes, :change_bytes)
      return "The heap is the same size, #{Format.bytes(after)}" unless @change.notable?(total)

      "The heap #{change.positive? ? "grew" : "shrank"} by #{Format.bytes(change.abs)}: " \
        "#{SizeWords.change(before, after, :bytes)}"
    end

    def verdict
      return unless @threshold

      limit = "the threshold of #{Format.count(@threshold * 100)}%"
      regression? ? "REGRESSION: that is over #{limit}." : "OK: that is within #{limit}."
    end

    def shown = @shown ||= @change.libraries & notable.max_by(@top) { _1[:change_bytes].abs }

    # The one row for the libraries that are not shown, if there are any.
    def rest = Rest.row(@change.libraries - shown, "other library", "other libraries")

    def label(row)
      return "The whole heap" unless divided?

      state = { before_bytes: " (new)", after_bytes: " (gone)" }.find { |side, _| row[side].zero? }&.last
      "#{row[:name]}#{state}"
    end

    # Each holder's change and path, and then the change that none of them has.
    def holders(row)
      paths = row[:holders].map { _1[:path] }
      named = row[:holders].map { [_1[:change_bytes], words(_1[:path], paths)] }
      rest = row[:change_bytes] - named.sum(&:first)
      named.any? && !rest.zero? ? [*named, [rest, "elsewhere"]] : named
    end

    def notes
      outlines = @heaps.map { HeapOutline.new(_1) }
      [*rubies, *outlines.filter_map { _1.libraries.note }.first, *outlines.first.notes, LEFT_OUT]
    end

    def to_h
      { regression: regression?, threshold: @threshold, **total, libraries: @change.libraries, limitations: notes }
    end

    def to_text
      explained = shown.select { _1[:holders].any? }.map do |row|
        cells = holders(row).map { |bytes, words| [Format.bytes(bytes, signed: true), words] }
        ["#{Format.plain(label(row))}:", *Table.columns(cells, right: [0], widths: [9])]
      end
      Layout.text([headline, *verdict], table, *explained, notes)
    end

    private

    def notable = @change.libraries.select { @change.notable?(_1) }
    def origins(key) = @heaps.map { _1.native.origin[key] }.uniq
    def sizes(heap) = divided? ? HeapChange.sizes(heap) : HeapChange.undivided(heap, LibraryOutline::SHARED)

    def rubies
      versions = origins(:ruby).filter_map { _1&.[](/\d+\.\d+/) }.uniq
      "The heaps are from Ruby #{versions.join(" and ")}, which give objects different sizes." if versions.size > 1
    end

    def words(path, others)
      others.any? { _1.start_with?("#{path}::", "#{path}.", "#{path}[") } ? "the rest of #{path}" : path
    end

    def table
      return [] if shown.empty? || !divided?

      cells = [*shown.map { [_1, label(_1)] }, *rest&.then { [[_1, _1[:name]]] }].map do |row, name|
        [Format.bytes(row[:change_bytes], signed: true), Format.bytes(row[:before_bytes]),
         Format.bytes(row[:after_bytes]), Format.count(row[:change_objects], signed: true), name]
      end
      Table.columns([%w[CHANGE BEFORE AFTER OBJECTS LIBRARY], *cells], right: [0, 1, 2, 3], widths: [9, 9, 9, 9])
    end
  end
end
