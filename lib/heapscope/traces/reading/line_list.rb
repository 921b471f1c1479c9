# frozen_string_literal: true

module HeapScope
  class Traces
    # An endpoint's largest lines as text. The app's own come first, because those are what people can change.
    class LineList
      APP_SITES = 2
      FILES = 3

      def initialize(endpoint)
        @endpoint = endpoint
      end

      # Each is a heading and its lines.
      def sections = [*by_objects, *([by_bytes] if @endpoint.byte_sites.any?)]

      private

      # Where the app's lines allocate everything themselves, one list says it all.
      def by_objects
        return [] if @endpoint.sites.empty?

        allocating = section("Lines that allocate (estimated from samples)", @endpoint.sites)
        return [[*allocating, *files]] if @endpoint.sites.all? { |site| site[:app_sites].empty? }

        own = section("Your lines, with the library code that they call (estimated from samples)", @endpoint.app_lines)
        [[*own, *files], allocating]
      end

      def by_bytes
        rows = @endpoint.byte_sites.first(Format::LINES).map do |line|
          ["", Format.bytes(line[:bytes]), Format.percent(line[:bytes], @endpoint.root.allocated_bytes), line[:site]]
        end
        ["Your lines by bytes, garbage included (estimated from samples)", *Table.columns(rows, right: [1, 2])]
      end

      def section(heading, sites)
        rest = sites.drop(Format::LINES)
        more = [row(rest.sum { _1[:allocations] }, "(#{Format.plural(rest.size, "smaller line")})")] if rest.any?
        [heading, *columns([*sites.first(Format::LINES).flat_map { |site| entry(site) }, *more])]
      end

      def entry(site)
        objects = site[:allocations]
        callers = [["", "", "  from #{Format.shares(site[:app_sites], objects, APP_SITES)}"]] if site[:app_sites]&.any?
        [row(objects, "#{site[:site]}  #{ClassWords.shares(site[:classes], objects)}"), *callers]
      end

      # Where many small lines share the allocations, their files still say where to look.
      def files
        return [] if @endpoint.app_lines.size <= Format::LINES

        sums = Hash.new(0)
        @endpoint.app_lines.each { |line| sums[line[:site].sub(/:\d+\z/, "")] += line[:allocations] }
        ["The same by file", *columns(sums.max_by(FILES, &:last).map { |file, sum| row(sum, file) })]
      end

      def all = @endpoint.root.allocations
      def row(objects, text) = [Format.count(objects), Format.percent(objects, all), text]
      def columns(rows) = Table.columns(rows, right: [0, 1], widths: [Format.count(all).size + 2, 4])
    end
    private_constant :LineList
  end
end
