# frozen_string_literal: true

require_relative "checks/outcome"
require_relative "checks/amounts"
require_relative "checks/verdicts"

module HeapScope
  # What the RSpec matchers and the Minitest assertions have in common. Each check runs a block and gives an Outcome.
  module Checks
    # Recording sites gives holders their lines. It also walks the graph, so garbage is not counted even without a GC.
    def self.measure(block, force_gc:) = HeapScope.measure(force_gc:, track_allocations: true, &block)
  end
  private_constant :Checks
end
