# frozen_string_literal: true

module HeapScope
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
  end
end
