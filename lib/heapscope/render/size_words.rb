# frozen_string_literal: true

module HeapScope
  # The words for a check of sizes against a baseline, which every format shows.
  class SizeWords
    MEASURES = { heap: "holds", objects: "allocates", bytes: "allocates", peak: "peaks at" }.freeze
    ACCEPT = "If the increase is meant, run rake heapscope:baseline again and commit the file."

    # One library or endpoint that passed its threshold, with what a CI format asks of a leak's entry.
    Entry = Struct.new(:name, :summary, :rows, :sites) do
      def serious? = true
    end

    class << self
      # Each label with its values, for the sizes that a baseline has. They may be nil.
      def of(sizes)
        return {} unless sizes

        heap = sizes[:libraries]&.then do |rows|
          "#{Format.bytes(rows.sum { _1[:bytes] })} in #{Format.plural(rows.size, "library", "libraries")}"
        end
        Layout.filled("Heap" => heap, "Sizes" => Table.columns(sizes[:endpoints].map { [_1[:name], *figures(_1)] }),
                      "Unchecked" => sizes[:limitations])
      end

      # "10 MB → 13 MB (+30%)"
      def change(before, after, measure)
        share = " (#{Format.count((100.0 * (after - before) / before).round, signed: true)}%)" if before.positive?
        "#{amount(before, measure)} → #{amount(after, measure)}#{share}"
      end

      def amount(number, measure) = measure == :objects ? Format.plural(number, "object") : Format.bytes(number)

      private

      def figures(endpoint)
        { objects: "%s", bytes: "%s allocated", peak: "%s at its peak" }.map do |measure, words|
          endpoint[measure]&.then { format(words, amount(_1[:amount], measure)) }
        end
      end
    end

    # `check` is the `sizes` of what `Baseline.compare` gives, or nil where there was no check.
    def initialize(check)
      @check = check || { regressions: [], notes: [] }
    end

    def entries
      @entries ||= @check[:regressions].group_by { _1[:name] }.map do |name, rows|
        Entry.new("size of #{name}", fact(rows.first), { "Larger" => rows.flat_map { lines(_1) }, "Next" => [ACCEPT] },
                  rows.flat_map { _1[:causes] }.filter_map { _1[:site] })
      end
    end

    # Each label with its values.
    def rows
      Layout.filled("Heap" => @check[:heap]&.then { SizeWords.change(_1[:before], _1[:after], :heap) },
                    "Sizes" => summary, "Larger" => entries.flat_map { _1.rows["Larger"] },
                    "Unchecked" => @check[:notes], "Next" => (ACCEPT if entries.any?))
    end

    private

    def summary
      count = @check[:endpoints].to_i
      return unless @check[:heap] || count.positive?

      what = [("the heap" if @check[:heap]), (Format.plural(count, "endpoint or job", "endpoints") if count.positive?)]
      "Compared #{what.compact.join(" and ")}: #{entries.empty? ? "nothing" : Format.count(entries.size)} rose past " \
        "the threshold of #{Format.count(@check[:threshold] * 100)}%."
    end

    def fact(row)
      "#{row[:name]} #{MEASURES.fetch(row[:measure])} #{SizeWords.change(*row.values_at(:before, :after, :measure))}"
    end

    def lines(row)
      causes = row[:causes].map do |cause|
        place = cause[:site] ? "at #{cause[:site]}" : "in #{cause.values_at(:library, :holder).compact.join(": ")}"
        "  +#{SizeWords.amount(cause[:change], row[:measure])} #{place}"
      end
      [fact(row), *causes]
    end
  end
end
