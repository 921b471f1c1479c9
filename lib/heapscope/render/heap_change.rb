# frozen_string_literal: true

module HeapScope
  # How one heap differs from another process's, by library and holder. Each side is the rows of `sizes`, in which no
  # name has a gem's version or a folder.
  class HeapChange
    extend HeapFriend

    OWN = "heapscope"
    # The core keeps a path that has half as much, so a smaller change may only be one that crossed that line.
    PARTS = 1000
    LEAST_BYTES = 16 << 10
    # A path is named once it has one part in this many of its library's change. Smaller ones add to the path above.
    HOLDER_PARTS = 10
    HOLDERS = 8
    # People know a collection by its name, and not by its entries.
    ENTRIES = /(?:\.keys|\.instance_methods)?\[\*\]\z/
    LAST_STEP = /(?:#{ENTRIES}|\.<[^<>]*>|\[:[^\]]*\]|(?:\.|::)[^.:<>"\[\]]+)\z/
    NOTHING = { bytes: 0, objects: 0, holders: {} }.freeze

    class << self
      # `{name:, bytes:, objects:, holders: {path => bytes}}` for each library but heapscope.
      def sizes(heap) = all_sizes(heap).reject { _1[:name] == OWN }

      # The whole heap as one such row, for a comparison with one that has no libraries.
      def undivided(heap, name)
        rows = all_sizes(heap)
        [{ name:, **Rest.sum(rows), holders: {}.merge(*rows.map { _1[:holders] }) { |_, one, other| one + other } }]
      end

      private

      def all_sizes(heap) = heap.native.library_sizes.map { _1.merge(holders: _1[:holders].to_h) }
    end

    def initialize(before, after)
      @before, @after = [before, after].map { |rows| rows.to_h { [_1[:name], _1] } }
    end

    # `{before_bytes:, after_bytes:, change_bytes:, change_objects:}`
    def total = @total ||= figures(*[@before, @after].map { NOTHING.merge(Rest.sum(_1.values)) })

    # Those figures with `name` and `holders` for every library, from the largest rise to the largest fall.
    def libraries
      @libraries ||= (@before.keys | @after.keys).map { library(_1) }.sort_by { [-_1[:change_bytes], _1[:name]] }
    end

    # Whether it is more than two runs of one program may differ by.
    def notable?(row) = row[:change_bytes].abs >= resolution

    def grew_past?(threshold, row = total) = notable?(row) && row[:change_bytes] > row[:before_bytes] * threshold

    private

    def resolution = [total.values_at(:before_bytes, :after_bytes).max / PARTS, LEAST_BYTES].max

    def figures(before, after)
      { before_bytes: before[:bytes], after_bytes: after[:bytes], change_bytes: after[:bytes] - before[:bytes],
        change_objects: after[:objects] - before[:objects] }
    end

    def library(name)
      before, after = [@before, @after].map { _1.fetch(name, NOTHING) }
      row = figures(before, after)
      { name:, **row, holders: notable?(row) ? holders(before[:holders], after[:holders], row[:change_bytes]) : [] }
    end

    # The largest changes. Those that went the library's way come first.
    def holders(before, after, change)
      changes = after.merge(before.transform_values(&:-@)) { |_, now, earlier| now + earlier }
      named = most_specific(changes, [change.abs / HOLDER_PARTS, resolution].max)
      named.max_by(HOLDERS) { |_, bytes| bytes.abs }.sort_by { |path, bytes| [-bytes * (change <=> 0), path] }
           .map { |path, change_bytes| { path:, change_bytes: } }
    end

    # So a table that grew is named itself, and two hundred new classes by their namespace.
    def most_specific(changes, least)
      by_length = Hash.new { |all, length| all[length] = Hash.new(0) }
      changes.each { |path, bytes| by_length[path.size][path] = bytes }
      by_length.keys.max.to_i.downto(1).flat_map do |length|
        named, others = by_length[length].partition { |path, bytes| bytes.abs >= least && !path.match?(ENTRIES) }
        others.each { |path, bytes| add_above(by_length, path, bytes) }
        named
      end
    end

    def add_above(by_length, path, bytes)
      above = path.sub(LAST_STEP, "")
      by_length[above.size][above] += bytes unless above == path
    end
  end
end
