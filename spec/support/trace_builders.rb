# frozen_string_literal: true

require "fileutils"
require "json"

# Writes files of traces with chosen figures, so that no example depends on a clock or on sampling.
module TraceBuilders
  # The figures are for one request. `lines` are `[site, app_site, class, weight]`.
  def span_of(name, objects, time: 1, calls: 1, lines: [], children: [])
    { name:, objects:, time:, calls:, lines:, children: }
  end

  # `requests` that are all like `root`, of which `traced` were counted.
  def endpoint_of(root, requests: 1, traced: requests, gc_ms: 0)
    [root[:name], { duration_micros: histogram(requests, root[:time] * 1000), spans: summed(root, traced),
                    gc_micros: histogram(requests, gc_ms * 1000), allocations: histogram(traced, root[:objects]) }]
  end

  def write_traces(path, *endpoints, at: 1_700_000_000, notes: [])
    document = { format: "heapscope-traces", version: 1, period: [at, at + 60], notes:, endpoints: endpoints.to_h }
    FileUtils.mkdir_p(File.dirname(path))
    path.tap { File.write(path, JSON.generate(document)) }
  end

  def traces_of(...) = Dir.mktmpdir { |dir| HeapScope::Traces.load(write_traces(File.join(dir, "traces.json"), ...)) }

  private

  def histogram(count, value)
    { count:, sum: count * value, min: value, max: value, buckets: count.zero? ? [] : [[value, count]] }
  end

  def summed(span, times)
    lines = span[:lines].map { |line| %i[site app_site class weight].zip(line).to_h }
    { name: span[:name], calls: span[:calls] * times, allocations: span[:objects] * times, lines:,
      nanos: span[:time] * times * 1_000_000, children: span[:children].map { |child| summed(child, times) } }
  end
end
