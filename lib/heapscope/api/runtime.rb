# frozen_string_literal: true

# The module functions that describe the running Ruby.
module HeapScope
  def self.runtime = Runtime.current
  def self.capabilities = Capabilities.new(runtime)
end
