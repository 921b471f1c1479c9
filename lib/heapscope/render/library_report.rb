# frozen_string_literal: true

module HeapScope
  # One heap's memory by library, for the text, the JSON and the page.
  class LibraryReport
    include HeapFriend

    SHARED = "(shared)"
    # This many of the largest libraries name their holders, and so does what is shared.
    EXPLAINED = 10
    HOLDERS = 4
    KINDS = { code: "code", classes: "classes", strings: "strings", arrays: "arrays", hashes: "hashes",
              blocks: "blocks", other: "other objects" }.freeze

    def initialize(heap)
      @heap = heap
    end

    # `{name, bytes, objects, contents}` for every library, largest first. The explained ones have `holders` too.
    def rows = @rows ||= @heap.native.libraries.tap { |all| add_holders(all) unless note }

    # The rows of the `count` largest libraries and of what is shared, and then the other rows.
    def split(count, all = rows)
      names = all.map { _1[:name] }.grep_v(SHARED).first([count, all.size].min)
      all.partition { _1[:name] == SHARED || names.include?(_1[:name]) }
    end

    # Why the heap is not divided, if it is not.
    def note
      return if @heap.native.libraries?

      source = HeapText.notes(@heap).any? ? "A dump does not say" : "This heap does not record"
      "#{source} which library defined its code and constants, so it has no table of libraries. " \
        "For one, save a heap with this version of heapscope."
    end

    # The `top` largest libraries and what is shared, and then their explanations. It ends with a blank line.
    def lines(top)
      return [note, ""] if note

      shown, rest = split(top)
      [*table(shown), *smaller(rest), "", *shown.select { _1[:holders] }.flat_map { explanation(_1) }]
    end

    # The one row for the libraries that a list leaves out, if there are any.
    def together(rest) = Rest.row(rest, "smaller library", "smaller libraries")

    # "code 61%, strings 22%, hashes 9%"
    def contents(row)
      kinds = row[:contents].filter_map { |kind, bytes| [KINDS.fetch(kind), bytes] if bytes.positive? }
      Format.shares(kinds.sort_by { |name, bytes| [-bytes, name] }.to_h, row[:bytes])
    end

    # Each holder's bytes and words, and then the bytes that none of them has.
    def holders(row)
      named = row.fetch(:holders, []).map { [_1[:bytes], _1[:is_rest] ? "the rest of #{_1[:path]}" : _1[:path]] }
      rest = row[:bytes] - named.sum(&:first)
      named.any? && rest.positive? ? [*named, [rest, "in smaller holders"]] : named
    end

    private

    def add_holders(all)
      explained, = split(EXPLAINED, all)
      lists = @heap.native.library_holders(explained.map { _1[:name] }, HOLDERS)
      explained.zip(lists) { |row, holders| row[:holders] = holders }
    end

    def table(shown)
      total = @heap.total_bytes
      cells = shown.map do |row|
        [Format.bytes(row[:bytes]), Format.percent(row[:bytes], total), Format.count(row[:objects]), row[:name]]
      end
      Table.columns([%w[BYTES SHARE OBJECTS LIBRARY], *cells], right: [0, 1, 2], widths: [9, 5, 9])
    end

    def smaller(rest) = together(rest)&.then { |row| "and #{Format.bytes(row[:bytes])} in #{row[:name]}" }

    def explanation(row)
      cells = holders(row).map { |bytes, words| [Format.bytes(bytes), words] }
      ["#{Format.plain(row[:name])}: #{contents(row)}", *Table.columns(cells, right: [0], widths: [9]), ""]
    end
  end
end
