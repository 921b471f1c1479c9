# frozen_string_literal: true

require "rspec/expectations"
require_relative "base"
require_relative "integrations/matchers"

module HeapScope
  # Block matchers. Requiring this file includes them wherever RSpec's own matchers are.
  module RSpecMatchers
    # `expect { work }.not_to leak_memory`, with `.within(10)`, `.cycles(8)`, `.warmup(2)` and `.ignoring(/pattern/)`.
    def leak_memory = LeakMemory.new

    # `expect { work }.to retain_less_than(100).objects`, or `.bytes`, with `.of(Order)` for one class.
    def retain_less_than(limit) = RetainLessThan.new(limit)

    # `expect { work }.to allocate_less_than(200).objects`, garbage included.
    def allocate_less_than(limit) = AllocateLessThan.new(limit)

    # `expect { work }.not_to grow_heap_by_more_than(1_000_000)`
    def grow_heap_by_more_than(bytes) = GrowHeapByMoreThan.new(bytes)

    # `expect { work }.to peak_below(50_000_000)`: the most bytes that it has in use at any moment.
    def peak_below(bytes) = PeakBelow.new(bytes)

    # `expect { work }.to heapscope_remain_healthy`: one run raises no medium or high finding.
    def heapscope_remain_healthy = RemainHealthy.new
  end
end

# Not through RSpec.configure, which exists only once rspec-core is loaded.
RSpec::Matchers.include(HeapScope::RSpecMatchers)
