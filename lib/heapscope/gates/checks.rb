# frozen_string_literal: true

require_relative "checks/amounts"
require_relative "checks/verdicts"

module HeapScope
  # What the RSpec matchers and the Minitest assertions have in common. Each check runs a block and gives an Outcome.
  module Checks
    # Whether a claim about a block holds, and the words for when a test wanted the other answer.
    class Outcome
      attr_reader :report

      # `claim` follows "expected the block to", and `observed` follows "but". `holds` is nil if the run could not tell.
      def initialize(report, claim:, holds:, observed:, detail: report)
        @report = report
        @claim = claim
        @holds = holds
        @observed = holds.nil? ? "the run could not tell" : observed
        @detail = detail
      end

      def confirmed? = @holds == true
      def refuted? = @holds == false

      def message(negated: false)
        "expected the block #{"not " if negated}to #{@claim}, but #{@observed}.\n\n#{@detail}".rstrip
      end
    end

    # Recording sites gives holders their lines. It also walks the graph, so garbage is not counted even without a GC.
    def self.measure(block, force_gc:) = Measurement.of(block, force_gc:, track_allocations: true)

    # The Report with its `budget_result`. `budget` is a Budget or a preset's name.
    def self.against(budget, block, force_gc: true, mode: :standard, metadata: {})
      budget = (budget in Symbol | String) ? Budget.preset(budget) : Arguments.instance!(:budget, budget, Budget)
      Measurement.of(block, force_gc:, mode:, metadata:).tap { |report| report.budget_result = budget.evaluate(report) }
    end
  end
end
