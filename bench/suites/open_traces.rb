# frozen_string_literal: true

# Each request has a fiber, as under Falcon. All begin, then each runs once more, and then all end.
probe(:times) do
  HeapScope.config.trace_rate = 1.0
  serve = lambda do |count|
    fibers = Array.new(count) { Fiber.new { HeapScope.trace("request") { 2.times { Fiber.yield(Object.new) } } } }
    3.times { fibers.each(&:resume) }
  end
  median_times(few: -> { serve.call(500) }, many: -> { serve.call(5000) })
end

report do
  times = measure(:times, on: :empty)
  compare "5,000 open traces / 500", times[:many], times[:few], target: 13
end
