# frozen_string_literal: true

require "minitest"
require_relative "base"

module HeapScope
  # Assertions on a block. Each returns the Report, and fails if the run could not tell.
  # Requiring this file includes them in every Minitest::Test.
  module Minitest
    def assert_heapscope_no_leak(cycles: :auto, within: nil, warmup: 2, &block)
      outcome = Checks::Verdicts.leak(Arguments.block!(block, __method__), cycles:, within:, warmup:)
      assert(outcome.refuted?, -> { outcome.message(negated: true) })
      outcome.report
    end

    def assert_heapscope_retained_under(limit, force_gc: true, klass: nil, &block)
      options = { limit: Arguments.number!(:limit, limit, min: 0), unit: :objects, force_gc:,
                  class_name: klass && Arguments.class_name!(:klass, klass) }
      assert_heapscope_outcome(Checks::Amounts.retained(Arguments.block!(block, __method__), **options))
    end

    def assert_heapscope_bytes_under(limit, force_gc: true, &block)
      options = { limit: Arguments.number!(:limit, limit, min: 0), unit: :bytes, force_gc: }
      assert_heapscope_outcome(Checks::Amounts.retained(Arguments.block!(block, __method__), **options))
    end

    # Returns the peak, and not a Report.
    def assert_heapscope_peak_under(limit, &block)
      Arguments.number!(:limit, limit, min: 0)
      assert_heapscope_outcome(Checks::Amounts.peak(Arguments.block!(block, __method__), limit:))
    end

    # Takes the options of `HeapScope.check_budget`.
    def assert_heapscope_budget(budget, **options, &block)
      assert_heapscope_outcome(Checks::Verdicts.budget(Arguments.block!(block, __method__), budget:, **options))
    end

    # Fails on a medium or high finding.
    def assert_heapscope_healthy(force_gc: true, &block)
      assert_heapscope_outcome(Checks::Verdicts.healthy(Arguments.block!(block, __method__), force_gc:))
    end

    # An unknown code is an error, because no run could ever raise it.
    def assert_heapscope_no_code(code, force_gc: true, &block)
      known = Catalog.normalize_code(code)
      Arguments.reject!(:code, "one of #{Diagnostics::CODES.keys.join(", ")}", code) unless Diagnostics::CODES[known]
      assert_heapscope_outcome(Checks::Verdicts.no_code(Arguments.block!(block, __method__), code: known, force_gc:))
    end

    private

    def assert_heapscope_outcome(outcome)
      assert(outcome.confirmed?, -> { outcome.message })
      outcome.report
    end
  end
end

Minitest::Test.include(HeapScope::Minitest)
