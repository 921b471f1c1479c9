# frozen_string_literal: true

probe(:times) do
  require "heapscope/middleware"

  app = ->(_env) { [200, {}, [Array.new(200) { |index| "row #{index}" }.join]] }
  env = { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/" }
  sampled = HeapScope::Middleware.new(app, sample_rate: 1, on_report: :verdict.to_proc)
  sampled.call(env)

  one = median_times(rounds: 31, census: -> { HeapScope.snapshot(mode: :lightweight) },
                     plain: -> { app.call(env) }, sampled: -> { sampled.call(env) })

  # An app that does nothing leaves the middleware's own time, which is too short to read for one request.
  skipped = HeapScope::Middleware.new(:itself.to_proc, sample_rate: Float::MIN)
  one.merge(median_times(skipped: -> { 100_000.times { skipped.call(env) } }).transform_values { _1 / 100_000 })
end

report do
  each_workload(%i[empty redmine]) do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: added to a sampled request / census", times[:sampled] - times[:plain], times[:census],
            target: 2.5
    check "#{workload}: microseconds added to a skipped request", times[:skipped] * 1e6, target: 1
  end
end
