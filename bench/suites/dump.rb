# frozen_string_literal: true

require "objspace"

root = File.expand_path("../..", __dir__)
heapscope = [RbConfig.ruby, "-I", File.join(root, "lib"), File.join(root, "exe/heapscope"), "heap"]
candidates = ENV["REAP"] ? [ENV["REAP"]] : ENV["PATH"].split(File::PATH_SEPARATOR).map { File.join(_1, "reap") }
reap = candidates.find { |file| File.file?(file) && File.executable?(file) }

probe(:write) do
  File.open(ENV.fetch("BENCH_DUMP"), "w") { |output| ObjectSpace.dump_all(output:) }
  GC.stat(:heap_live_slots)
end

# A command's elapsed seconds and peak RSS, from its start to its exit. VmHWM only rises, so it is read until the exit.
run = lambda do |*command|
  started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  waiter = Process.detach(Process.spawn(*command, out: File::NULL))
  peak = 0
  begin
    peak = [peak, File.read("/proc/#{waiter.pid}/status")[/^VmHWM:\s*(\d+)/, 1].to_i].max until waiter.join(0.005)
  rescue Errno::ENOENT, Errno::ESRCH
    waiter.join
  end
  abort "#{command.join(" ")} failed: #{waiter.value}" unless waiter.value.success?
  { seconds: Process.clock_gettime(Process::CLOCK_MONOTONIC) - started, mb: peak / 1024.0 }
end

with_dump = lambda do |workload, &block|
  Dir.mktmpdir("heapscope-bench") do |dir|
    file = ENV["BENCH_DUMP"] = File.join(dir, "heap.json")
    objects = measure(:write, on: workload)
    ours = Array.new(3) { run.call(*heapscope, file) }.sort_by { _1[:seconds] }[1]
    block.call(ours.merge(objects:), file)
  end
end

report do
  puts "  beside reap: skipped; run `cargo install reap`, or set REAP to its path" unless reap
  results = {}
  each_workload(%i[objects_2m redmine objects_20m]) do |workload|
    with_dump.call(workload) do |ours, file|
      results[workload] = ours
      next if !reap || workload == :objects_20m

      theirs = run.call(reap, file)
      compare "#{workload}: heapscope heap / reap, elapsed", ours[:seconds], theirs[:seconds], target: 0.1
      check "#{workload}: heapscope heap / reap, peak memory", ours[:mb] / theirs[:mb],
            target: 0.25, detail: "#{ours[:mb].round} MB / #{theirs[:mb].round} MB"
    end
  end
  { seconds: "time", mb: "peak memory" }.each do |unit, title|
    large, small = results.values_at(:objects_20m, :objects_2m)
    check "#{title} an object, 20 million / 2 million", large[unit] / large[:objects] / (small[unit] / small[:objects]),
          target: 1.5, detail: "#{large[unit].round(1)} / #{small[unit].round(1)} #{unit} in all"
  end
end
