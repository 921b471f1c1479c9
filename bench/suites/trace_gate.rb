# frozen_string_literal: true

require "json"
require "tmpdir"

runs = Integer(ENV.fetch("GATE_RUNS", 6))
requests = Integer(ENV.fetch("GATE_REQUESTS", 450))

# Three threads send random requests to a new Redmine. Gives its traces as a file has them, and Ruby's own count.
serve = lambda do
  require_relative "../redmine/traffic"
  HeapScope.config.trace_rate = 1.0
  HeapScope.const_get(:Tracing)::RailsSpans.install
  app = HeapScope::Traces::Middleware.new(Rails.application)
  Drive.warm
  envs = Array.new(requests) { Rack::MockRequest.env_for(Traffic.path(Random.new), "HTTP_HOST" => "localhost") }
  before = GC.count
  envs.each_slice(requests / 3).map { |own| Thread.new { own.each { app.call(_1).last.close } } }.each(&:join)
  ran = GC.count - before
  Dir.mktmpdir { |dir| { ran:, file: File.read(HeapScope.traces.save("#{dir}/traces.json")) } }
end

probe(:same, &serve)

probe(:heavier) do
  IssuesController.before_action(only: :show) { Array.new(40_000) { Object.new } }
  serve.call
end

probe(:collecting) do
  ApplicationController.after_action { GC.start if rand < 0.1 }
  serve.call
end

report do
  require_relative "../../lib/heapscope"

  each_workload(%i[redmine]) do |workload|
    results = [*[:same] * runs, :heavier, :collecting].map { measure(_1, on: workload) }
    traces = Dir.mktmpdir do |dir|
      results.map { |result| HeapScope::Traces.load("#{dir}/traces.json".tap { File.write(_1, result[:file]) }) }
    end
    counts = traces.map { _1.to_h[:gc].values_at(:minor, :major) }
    check "redmine: collections that Ruby ran and no request got", results.sum { _1[:ran] } - counts.flatten.sum,
          target: runs, detail: "minor and major in each run: #{counts.map { _1.join("+") }.join(", ")}"

    *same, heavier, collecting = traces
    verdict = ->(later, earlier) { later.compare(earlier, threshold: 0.3).to_h[:verdict] }
    verdicts = same.permutation(2).map { verdict.call(*_1) }
    check "redmine: alarms between runs of the same code", verdicts.count("failed"),
          target: 0, detail: verdicts.tally.map { "#{_2} #{_1}" }.join(", ")
    { "40,000 more objects in one action" => heavier,
      "GC.start in a tenth of requests" => collecting }.each do |title, worse|
      check "redmine: runs against which #{title} passes", same.count { verdict.call(worse, _1) != "failed" }, target: 0
    end
  end
end
