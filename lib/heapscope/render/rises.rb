# frozen_string_literal: true

module HeapScope
  # The words for a comparison of traces that has a threshold: its verdict, and each figure that rose by more.
  class Rises
    MEASURES = { "allocations" => "objects a request", "allocated_bytes" => "allocated a request",
                 "rss_growth" => "of RSS added by one request", "minor_collections" => "minor collections",
                 "major_collections" => "major collections" }.freeze
    STANDINGS = { "regression" => "Regression", "unsure" => "Too few traced requests to tell",
                  "noise" => "Within the noise" }.freeze

    def initialize(fields)
      @fields = fields
      @rises = fields[:rises].group_by { _1[:standing] }
    end

    def headline
      threshold = "#{format("%g", @fields[:threshold] * 100)}%"
      case @fields[:verdict]
      when "failed" then "Failed: #{figures("regression")} rose by more than #{threshold}, and beyond the noise."
      when "passed" then "Passed: nothing rose by more than both #{threshold} and the noise."
      else "Cannot tell whether anything rose by more than #{threshold}. An endpoint needs 5 traced requests on each " \
           "side, so send more, or raise trace_rate."
      end
    end

    def lines
      STANDINGS.flat_map do |standing, words|
        Layout.first(@rises.fetch(standing, []), Format::LINES) { |shown| shown.map { "#{words}: #{describe(_1)}" } }
      end
    end

    private

    def figures(standing) = Format.plural(@rises[standing].size, "figure")

    def describe(rise)
      before, after = rise.values_at(:before, :after).map { amount(rise, _1) }
      Format.plain("#{rise[:name] || "The GC"} went from #{before} to #{after} #{MEASURES.fetch(rise[:measure])}" \
                   "#{" #{Changes::GC_UNIT}" unless rise[:name]} (#{Changes.percent(rise)})" \
                   "#{", most of all at #{rise[:site]}" if rise[:site]}.")
    end

    def amount(rise, number)
      return Format.count(number * Changes::GC_REQUESTS) unless rise[:name]

      rise[:measure] == "allocations" ? Format.count(number) : Format.bytes(number)
    end
  end
  private_constant :Rises
end
