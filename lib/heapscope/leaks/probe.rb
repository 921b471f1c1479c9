# frozen_string_literal: true

module HeapScope
  # Measures a block and prints its scorecard.
  module Probe
    Result = Struct.new(:report, :scorecard, :printed, keyword_init: true) do
      def initialize(report: nil, scorecard: nil, printed: nil) = super
    end

    def self.run(title: "probe", force_gc: true, mode: :lightweight, print: true, &block)
      Arguments.block!(block, "probe")
      printed = Arguments.boolean!(:print, print)
      report = Measurement.of(block, force_gc:, mode:, metadata: { title: title.to_s })
      scorecard = report.scorecard(title:)
      $stdout.puts(scorecard.to_text) if printed
      Result.new(report:, scorecard:, printed:)
    end
  end
end
