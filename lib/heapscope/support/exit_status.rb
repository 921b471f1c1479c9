# frozen_string_literal: true

module HeapScope
  # The exit statuses of the command, the rake tasks and a suite.
  module ExitStatus
    OF_VERDICT = { healthy: 0, leaking: 1, inconclusive: 3 }.freeze
    BAD_INPUT = 2
    LIMITS = [CapabilityError, UnsupportedRuntimeError, AnalysisLimitError, NoMemoryError].freeze
    private_constant :OF_VERDICT, :LIMITS

    def self.of(verdict) = OF_VERDICT.fetch(verdict)

    # Never 1, which Ruby gives for any error and which here means a leak.
    def self.of_error(error) = LIMITS.any? { |type| error.is_a?(type) } ? of(:inconclusive) : BAD_INPUT
  end
  private_constant :ExitStatus
end
