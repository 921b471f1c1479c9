# frozen_string_literal: true

# Takes the place of heapscope's clock. It moves only with the cycles and the samples, so that a run which goes by the
# time takes the same samples and ends at the same cycle, however busy the machine is.
module CountedClock
  # The seconds of a quick cycle, and of a sample.
  CYCLE = 0.002
  SAMPLE = 0.1

  @now = 0.0

  class << self
    attr_reader :now

    def pass(seconds) = @now += seconds
  end

  HeapScope.const_get(:Clock).singleton_class.prepend(Module.new { def now = CountedClock.now })
  HeapScope.const_get(:Sampler).prepend(Module.new { def sample(...) = super.tap { CountedClock.pass(SAMPLE) } })
end
