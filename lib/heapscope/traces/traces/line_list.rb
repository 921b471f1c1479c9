# frozen_string_literal: true

module HeapScope
  class Traces
    # An endpoint's largest lines as text. The app's own come first, because those are what people can change.
    class LineList
      LINES = 8
      CLASSES = 3
      APP_SITES = 2
      FILES = 3

      def initialize(endpoint)
        @endpoint = endpoint
      end

      # Each is a heading and its lines. Where the app's lines allocate everything themselves, one list says it all.
      def sections
        return [] if @endpoint.sites.empty?

        allocating = section("Lines that allocate (estimated from samples)", @endpoint.sites)
        return [[*allocating, *files]] if @endpoint.sites.all? { |site| site[:app_sites].empty? }

        own = section("Your lines, with the library code that they call (estimated from samples)", @endpoint.app_lines)
        [[*own, *files], allocating]
      end

      private

      def section(heading, sites)
        rest = sites.drop(LINES)
        more = "#{figures(rest.sum { _1[:allocations] })}(#{Format.plural(rest.size, "smaller line")})" if rest.any?
        [heading, *sites.first(LINES).flat_map { |site| entry(site) }, *more]
      end

      def entry(site)
        ["#{figures(site[:allocations])}#{Format.plain(site[:site])}  #{shares(site, :classes, CLASSES)}",
         *("#{" " * figures(0).size}  from #{shares(site, :app_sites, APP_SITES)}" if site[:app_sites]&.any?)]
      end

      # Where many small lines share the allocations, their files still say where to look.
      def files
        return [] if @endpoint.app_lines.size <= LINES

        sums = Hash.new(0)
        @endpoint.app_lines.each { |line| sums[line[:site].sub(/:\d+\z/, "")] += line[:allocations] }
        ["The same by file", *sums.max_by(FILES, &:last).map { |file, sum| "#{figures(sum)}#{Format.plain(file)}" }]
      end

      def figures(objects)
        all = @endpoint.root.allocations
        "#{Format.count(objects).rjust(Format.count(all).size + 2)}  #{Format.percent(objects, all).rjust(4)}  "
      end

      def shares(site, key, limit)
        site[key].first(limit).map do |name, objects|
          "#{Format.plain(name)} #{Format.percent(objects, site[:allocations])}".delete_suffix(" 100%")
        end.join(", ")
      end
    end
    private_constant :LineList
  end
end
