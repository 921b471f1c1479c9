# frozen_string_literal: true

# The module functions that hold a block to a budget.
module HeapScope
  class << self
    def budget_preset(name) = Budget.preset(name)

    # Measures the block, and gives the Report with its `budget_result`. `budget` is a Budget or a preset's name.
    def check_budget(budget:, force_gc: true, mode: :standard, metadata: {}, &block)
      Checks.against(budget, Arguments.block!(block, "check_budget"), force_gc:, mode:, metadata:)
    end

    # As `check_budget`, but raises BudgetExceededError with the violations and who holds the memory.
    def check(budget:, **options, &block)
      report = check_budget(budget:, **options, &Arguments.block!(block, "check"))
      return report if report.passed_budget?

      holders = report.holders.first(3).map { |holder| "Held by #{holder}." }
      raise BudgetExceededError,
            ["The memory budget was exceeded.", *report.budget_result[:violations], *holders].join("\n  ")
    end
  end
end
