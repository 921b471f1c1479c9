# frozen_string_literal: true

module HeapScope
  class Footprint
    # Divides one process's private memory under headings that add up.
    #
    # The page tables say how much of it was inherited and then written to, and how much is new. What the process has
    # more of than its origin explains the new pages. Whatever does not fit on those lies in the origin's holes, so it
    # is taken off the inherited ones. New pages that nothing explains are `other`.
    class Split
      HEADINGS = %i[inherited built jit garbage free_slots allocator_free native stacks files other].freeze
      UNUSED = %i[allocator_free free_slots garbage].freeze
      # Without the origin's figures, up to this share of the pages is taken to hold the same mix as the rest.
      MOST_ESTIMATED = 1.0 / 3
      # Paths that say nothing of where to look.
      EVERYWHERE = %w[Object *].freeze
      NO_LIBRARY = { bytes: 0, code_bytes: 0 }.freeze

      # `sharing` is the core's, and `own` and `origin` are each an Inside. A master has no `own`, because it has built
      # nothing since its forks.
      def initialize(sharing, own, origin)
        @sharing = sharing
        @origin = origin
        @anonymous = sharing[:copied] + sharing[:fresh]
        @own = (own if origin || inherited_share <= MOST_ESTIMATED)
        @gains = @own ? gains : {}
        @scale = [@anonymous.fdiv([@gains.values.sum, 1].max), 1].min
      end

      # How the new pages were divided: :measured, :estimated, or :undivided if they are all in `other`.
      def basis
        return :undivided unless @own

        @origin || @sharing[:origin].nil? ? :measured : :estimated
      end

      def parts
        parts = HEADINGS.to_h { [_1, (@gains.fetch(_1, 0) * @scale).floor] }
        rest = @anonymous - parts.values.sum
        inherited = [@sharing[:copied], rest].min
        parts.merge(inherited:, files: @sharing[:files], other: parts[:other] + rest - inherited)
      end

      # What each library adds to `built`, largest first, with the paths of the holders that grew most.
      def libraries
        return [] unless by_library?

        grown.map { |row| row.merge(row.slice(:bytes, :code_bytes).transform_values { (_1 * @scale).floor }) }
      end

      private

      def by_library? = @own && !@own.gap && !@origin&.gap
      def inherited_bytes = @sharing[:kept] + @sharing[:copied]
      def inherited_share = inherited_bytes.fdiv([inherited_bytes + @sharing[:fresh], 1].max)

      def gains
        own = fit(@own, inherited_bytes + @sharing[:fresh])
        before = @origin ? fit(@origin, inherited_bytes) : own.transform_values { _1 * inherited_share }
        gains = own.to_h { |heading, bytes| [heading, [bytes - before[heading], 0].max] }
        by_library? ? gains.merge(built: grown.sum { _1[:bytes] }) : gains
      end

      # The amounts on the pages that the tables counted. Pages that came or went between the two readings, or that only
      # the origin still has, held nothing that was in use.
      def fit(inside, bytes)
        amounts = inside.amounts(live: by_library?)
        UNUSED.each { |heading| amounts[heading] -= [amounts.values.sum - bytes, amounts[heading]].min }
        amounts
      end

      def grown
        @grown ||= @own.libraries.map { |name, now| growth(name, now) }
                       .select { _1[:bytes].positive? }.sort_by { [-_1[:bytes], _1[:name]] }
      end

      def growth(name, now)
        before = @origin ? @origin.libraries.fetch(name, NO_LIBRARY) : now.transform_values { _1 * inherited_share }
        bytes, code_bytes = %i[bytes code_bytes].map { (now[_1] - before[_1]).floor }
        { name:, bytes:, code_bytes: code_bytes.clamp(0, bytes.abs), holders: holders.fetch(name, []) }
      end

      # Growth that is spread over many classes has no one path, but may have one ending, as models' attributes do.
      def holders
        @holders ||= begin
          sizes = [@origin&.sizes || [], @own.sizes]
          risen(*sizes).merge(risen(*sizes.map { |rows| rows.map { starred(_1) } })) { _2.empty? ? _3 : _2 }
        end
      end

      def risen(before, after)
        HeapChange.new(before, after).libraries.to_h do |row|
          [row[:name], row[:holders].filter_map { _1[:path] if _1[:change_bytes].positive? } - EVERYWHERE]
        end
      end

      def starred(row)
        groups = row[:holders].group_by { |path, _| path.sub(/\A\w+(?=::)/, "*") }
        row.merge(holders: groups.transform_values { _1.sum(&:last) })
      end
    end
  end
end
