# frozen_string_literal: true

require "heapscope"
require "rspec/expectations"
require_relative "rspec/leak_memory"

module HeapScope
  # Block matchers. Requiring this file includes them in every example group.
  module RSpecMatchers
    # `expect { work }.not_to leak_memory`, with `.cycles(8)`, `.warmup(2)` and `.ignoring(/pattern/)`.
    def leak_memory = LeakMemory.new
  end
end

RSpec.configure { |config| config.include HeapScope::RSpecMatchers } if RSpec.respond_to?(:configure)
