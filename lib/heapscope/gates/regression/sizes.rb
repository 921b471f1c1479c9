# frozen_string_literal: true

module HeapScope
  module Regression
    # A run's sizes against its baseline's: the warmed heap by library, and each endpoint's objects, bytes and peak.
    class Sizes
      # How sizes are measured and written. Those of another revision are not compared.
      REVISION = 1
      # Half way between two runs of one build and a regression of 30%.
      THRESHOLD = 0.15
      # A smaller rise is of no account, however small the figure was.
      FLOORS = { heap: 256 << 10, objects: 100, bytes: 16 << 10 }.freeze
      # Two peaks of one build may differ by the slack between collections, and by the error of their samples.
      PEAK_ERROR = 1.25
      # A library's floor is also one part in this many of what the whole heap may rise by.
      LIBRARY_PARTS = 10
      MEASURES = %i[objects bytes peak].freeze
      CAUSES = 3
      ANEW = "Run rake heapscope:baseline again to have them checked."

      # Each side is in the shape of `Shapes::SIZES`, or nil.
      def initialize(before, after, threshold)
        @before = before
        @after = after
        @threshold = threshold
      end

      # `{threshold:, heap:, endpoints:, regressions:, notes:}`. The notes say what was not compared.
      def to_h
        refusal = obstacle
        return { threshold: @threshold, heap: nil, endpoints: 0, regressions: [], notes: [refusal] } if refusal

        total = heap&.total&.then { { before: _1[:before_bytes], after: _1[:after_bytes] } }
        regressions = [*(heap_regressions if heap), *pairs.flat_map { endpoint_regressions(*_1) }]
        { threshold: @threshold, heap: total, endpoints: pairs.size, regressions:, notes: }
      end

      private

      def obstacle
        return "Sizes were not checked, because the baseline has none. #{ANEW}" unless @before
        return "Sizes were not checked, because this run did not measure them." unless @after

        if @before[:revision] != @after[:revision]
          return "Sizes were not checked, because another version of heapscope measured the baseline's. #{ANEW}"
        end

        earlier = @before[:conditions] - @after[:conditions]
        now = @after[:conditions] - @before[:conditions]
        return if earlier.empty? || now.empty?

        "Sizes were not checked, because the baseline is from #{earlier.join(" and ")}, and this run has " \
          "#{now.join(" and ")}. #{ANEW}"
      end

      def names(side) = side[:endpoints].map { _1[:name] }
      def added = names(@after) - names(@before)

      def pairs
        @pairs ||= @after[:endpoints].filter_map do |now|
          @before[:endpoints].find { _1[:name] == now[:name] }&.then { [_1, now] }
        end
      end

      def notes
        removed = names(@before) - names(@after)
        [*("The baseline lacks #{added.join(", ")}, so neither that nor the heap was compared. #{ANEW}" if added.any?),
         *("This run did not measure #{removed.join(", ")}, which the baseline has." if removed.any?),
         *(@before[:limitations] - @after[:limitations]).map { "In the baseline: #{_1}" }, *@after[:limitations]]
      end

      # More work loads more code, which is no regression.
      def heap
        sides = [@before[:libraries], @after[:libraries]]
        @heap ||= (HeapChange.new(*sides) if sides.all? && added.empty?)
      end

      # The total must have risen too, since objects that only passed to another library cost nothing.
      def heap_regressions
        return [] unless over_floor?(heap.total)

        larger = heap.libraries.select { over_floor?(_1) && heap.grew_past?(@threshold, _1) }
        return larger.map { heap_row(_1[:name], _1, holders(_1)) } if larger.any?

        heap.grew_past?(@threshold) ? [heap_row("the heap", heap.total, libraries)] : []
      end

      def over_floor?(row)
        row[:change_bytes] >= [heap.total[:before_bytes] * @threshold / LIBRARY_PARTS, FLOORS[:heap]].max
      end

      def heap_row(name, row, causes)
        { name:, measure: :heap, before: row[:before_bytes], after: row[:after_bytes],
          causes: causes.select { _1[:change].positive? }.first(CAUSES) }
      end

      def holders(row) = row[:holders].map { { holder: _1[:path], change: _1[:change_bytes] } }
      def libraries = heap.libraries.map { { library: _1[:name], change: _1[:change_bytes] } }

      def endpoint_regressions(earlier, now)
        MEASURES.filter_map do |measure|
          before, after = [earlier, now].map { _1.dig(measure, :amount) }
          next unless before && after && after - before > [before * @threshold, floor(measure, earlier)].max

          { name: now[:name], measure:, before:, after:, causes: Causes.new(earlier[measure], now[measure]).to_a }
        end
      end

      def floor(measure, earlier)
        FLOORS.fetch(measure) { Native::Peak.slack(earlier.dig(:bytes, :amount).to_i.abs) * PEAK_ERROR }
      end
    end
  end
end
