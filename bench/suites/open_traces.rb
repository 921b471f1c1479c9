# frozen_string_literal: true

# Each request has a fiber, as under Falcon. All begin, then each runs once more, and then all end.
probe(:times) do
  HeapScope.config.trace_rate = 1.0
  work = proc { 2.times { Fiber.yield(Object.new) } }
  serve = lambda do |count, traced|
    fibers = Array.new(count) { Fiber.new { traced ? HeapScope.trace("request", &work) : work.call } }
    3.times { fibers.each(&:resume) }
  end
  cases = { few: [500, true], many: [5000, true], few_plain: [500, false], many_plain: [5000, false] }
  median_times(**cases.transform_values { |given| -> { serve.call(*given) } })
end

report do
  times = measure(:times, on: :empty)
  compare "the time that 5,000 open traces add / 500", times[:many] - times[:many_plain],
          times[:few] - times[:few_plain], target: 13
end
