# frozen_string_literal: true

module HeapScope
  # One heap's memory by library, for the text, the JSON and the page.
  class LibraryOutline
    include HeapFriend

    SHARED = "(shared)"
    # This many of the largest libraries name their holders, and so does what is shared.
    EXPLAINED = 10
    HOLDERS = 4
    KINDS = { code: "code", classes: "classes", strings: "strings", arrays: "arrays", hashes: "hashes",
              blocks: "blocks", other: "other objects" }.freeze

    def initialize(heap, top)
      @heap = heap
      @top = top
    end

    # `{name, bytes, objects, contents}` for every library, largest first. The explained ones have `holders` too.
    def rows = @rows ||= @heap.native.libraries.tap { |all| add_holders(all) unless note }

    # The rows of the `count` largest libraries and of what is shared, and then the other rows.
    def split(count = @top, all = rows)
      names = all.map { _1[:name] }.grep_v(SHARED).first([count, all.size].min)
      all.partition { _1[:name] == SHARED || names.include?(_1[:name]) }
    end

    # Why the heap is not divided, if it is not.
    def note
      return if @heap.native.libraries?

      source = @heap.native.origin[:is_dump] ? "A dump does not say" : "This heap does not record"
      "#{source} which library defined its code and constants, so it has no table of libraries. " \
        "To get that table, save a heap with `heapscope capture PID -o FILE`."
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
  end
end
