# frozen_string_literal: true

require "socket"
require "tmpdir"

# Yields the path of this process's agent.
with_agent = lambda do |&work|
  Dir.mktmpdir do |folder|
    ENV["HEAPSCOPE_AGENT_DIR"] = folder
    HeapScope::Agent.start
    work.call(File.join(folder, "agent-#{Process.pid}.sock"))
  ensure
    HeapScope::Agent.stop
  end
end

# Yields a connection and a way to ask for a capture on it, and gives the block's value once the heap has come.
ask = lambda do |request, &before_reading|
  with_agent.call do |path|
    UNIXSocket.open(path) do |socket|
      value = before_reading.call(socket, -> { socket.write("heapscope/1 #{request}\n") })
      socket.read.b.lines.last.include?("pause_seconds") ? value : abort("The capture failed.")
    end
  end
end

# All the CPU time that this process uses from the request until the heap begins to arrive. The pause is part of that.
probe(:times) do
  pauses = %w[capture memory].to_h do |job|
    times = Array.new(5) do
      GC.start
      ask.call(job) { |socket, request| cpu_time { request.call && socket.wait_readable } }
    end
    [job, median(times)]
  end
  pauses.merge(median_times(rounds: 5, gc: -> { GC.start }))
end

# The most memory that the child has to itself while this process idles. Another process reads the heap and the figures.
probe(:memory) do
  watch = <<~'RUBY'
    children = "/proc/#{Process.ppid}/task/*/children"
    own = ->(pid) { File.read("/proc/#{pid}/smaps_rollup")[/^Private_Dirty:\s*(\d+)/, 1].to_i * 1024 rescue 0 }
    reader = Thread.new { UNIXSocket.open(ARGV[0]) { _1.write("heapscope/1 capture\n") && _1.read } }
    sizes = []
    sizes.concat((Dir[children].flat_map { File.read(_1).split } - [$$.to_s]).map(&own)) until reader.join(0.005)
    print sizes.max if reader.value.b.lines.last.include?("pause_seconds")
  RUBY
  with_agent.call do |path|
    { rss: status_bytes("VmRSS"), child: Integer(IO.popen([RbConfig.ruby, "-rsocket", "-e", watch, path], &:read)) }
  end
end

report do
  each_workload do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: pause for a forked capture / GC.start", times[:capture], times[:gc], target: 0.1
    compare "#{workload}: pause for `memory PID` / GC.start", times[:memory], times[:gc], target: 0.1
    child, rss = measure(:memory, on: workload).values_at(:child, :rss).map { |bytes| bytes.fdiv(1 << 20) }
    check "#{workload}: MB of the child's own", child, target: 32, detail: "RSS #{rss.round} MB"
  end
end
