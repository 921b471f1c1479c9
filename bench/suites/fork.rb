# frozen_string_literal: true

require "socket"
require "tmpdir"

# Yields a connection and a way to ask for a capture on it, and gives the block's value once the heap has come.
ask = lambda do |request = "capture", &before_reading|
  Dir.mktmpdir do |folder|
    ENV["HEAPSCOPE_AGENT_DIR"] = folder
    HeapScope::Agent.start
    UNIXSocket.open(File.join(folder, "agent-#{Process.pid}.sock")) do |socket|
      value = before_reading.call(socket, -> { socket.write("heapscope/1 #{request}\n") })
      socket.read.b.lines.last.include?("pause_seconds") ? value : abort("The capture failed.")
    end
  ensure
    HeapScope::Agent.stop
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

# The most memory that the child has to itself while this process idles, and then once this one has run a full GC.
probe(:memory) do
  child = -> { Dir["/proc/self/task/*/children"].flat_map { |file| File.read(file).split }.first }
  own = ->(pid) { File.read("/proc/#{pid}/smaps_rollup")[/^Private_Dirty:\s*(\d+)/, 1].to_i * 1024 }
  figures = { rss: status_bytes("VmRSS"), idle: 0 }
  ask.call do |socket, request|
    request.call
    sleep 0.001 until (pid = child.call)
    figures[:idle] = [figures[:idle], own.call(pid)].max until socket.wait_readable(0.005)
    GC.start
    figures[:collecting] = [figures[:idle], own.call(pid)].max
  end
  figures
end

report do
  each_workload do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: pause for a forked capture / GC.start", times[:capture], times[:gc], target: 0.1
    compare "#{workload}: pause for `memory PID` / GC.start", times[:memory], times[:gc], target: 0.1
    megabytes = measure(:memory, on: workload).transform_values { |bytes| bytes >> 20 }
    puts format("    the child's own: %<idle>d MB, or %<collecting>d MB after a full GC; RSS %<rss>d MB", megabytes)
  end
end
