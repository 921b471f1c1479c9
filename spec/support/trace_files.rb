# frozen_string_literal: true

require "json"

# Makes and reads files of traces without tracing in the specs' own process.
module TraceFiles
  # Two requests to "posts" that made 101 and 301 objects, and one to "jobs" that made 51.
  VERSION_ONE = File.expand_path("../fixtures/traces-1.json", __dir__)
  # A folder with bytes: five requests to "posts", of which the first is heavy, and an "export" of 60 MB.
  REVISION_TWO = File.expand_path("../fixtures/trace_dir-2", __dir__)
  # A folder with collections: six requests to "posts" with a major one each, and one to "jobs" with three minor ones.
  REVISION_THREE = File.expand_path("../fixtures/trace_dir-3", __dir__)
  # The sum of those two folders, with its lines in a table.
  REVISION_FOUR = File.expand_path("../fixtures/traces-4.json", __dir__)

  # A copy of the first, as a window whose requests ended in the minute before `time`.
  def write_window(dir, time)
    name = "heapscope-#{time.getutc.strftime("%Y%m%dT%H%M%SZ")}-#{Random.bytes(12).unpack1("H*")}.window.json"
    data = JSON.parse(File.read(VERSION_ONE)).merge("period" => [time.to_f - 60, time.to_f])
    File.join(dir, name).tap { |path| File.write(path, JSON.generate(data)) }
  end

  def requests_in(*paths, **range)
    HeapScope::Traces.load(*paths, **range).endpoints.to_h { |endpoint| [endpoint.name, endpoint.requests] }
  end

  # One metric's values in Prometheus's text, by the endpoint label as it is written.
  def samples(text, metric)
    text.scan(/^heapscope_#{metric}_total\{endpoint="(.*?)",source.* (\S+)$/).to_h { [_1, Float(_2)] }
  end
end
