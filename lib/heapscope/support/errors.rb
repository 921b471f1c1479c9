# frozen_string_literal: true

module HeapScope
  class Error < StandardError; end

  # This Ruby is not one that the gem can inspect.
  class UnsupportedRuntimeError < Error; end

  # The heap could not be captured, or a snapshot could not be read.
  class SnapshotError < Error; end

  # A saved file is missing, damaged or of another kind.
  class InvalidReportError < Error; end

  # The operation is unavailable or unsafe in this process.
  class CapabilityError < Error; end

  # The analysis needs more than this process can give.
  class AnalysisLimitError < Error; end

  # A setting or a config file is wrong.
  class ConfigurationError < Error; end

  # A measured block went over its budget.
  class BudgetExceededError < Error; end
end
