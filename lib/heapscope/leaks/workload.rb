# frozen_string_literal: true

module HeapScope
  # What a process did between its captures, by the counters in their origins. A program that captures itself
  # chose what it did meanwhile, and its heaps have none.
  class Workload
    # A process that only waits, with its timers and heartbeats, makes fewer objects than this in a second or a capture.
    IDLE_OBJECTS = 1000

    def initialize(origins, seconds)
      @served, @allocated = %i[served allocated].map do |counter|
        origins.map { _1.dig(:usage, counter) }.then { |counts| counts.all? ? counts : [] }
      end
      @idle_objects = IDLE_OBJECTS * (origins.size - 1 + seconds.to_f)
    end

    # The work done at each capture, or nothing. Requests and jobs measure it best, because a cache's misses make more
    # objects than its hits. Objects made stand for work of any other kind.
    def series = @served.any? && @served.uniq == @served ? @served : @allocated

    def idle? = @served.uniq.one? && @allocated.any? && @allocated.last - @allocated.first < @idle_objects
  end
  private_constant :Workload
end
