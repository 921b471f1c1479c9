# frozen_string_literal: true

# A finalizer that is a block of the object itself keeps the object for good.
class Handle
  def initialize
    @buffer = "b" * 1000 # leaks
    ObjectSpace.define_finalizer(self, proc { @buffer.clear })
  end
end

CASE = {
  leak: true,
  codes: %w[HS001 HS005 HS006],
  holder: /finalizer/,
  work: -> {
    20.times { Handle.new }
    nil
  }
}.freeze
