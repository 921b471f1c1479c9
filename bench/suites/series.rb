# frozen_string_literal: true

require_relative "../released"

workers = Integer(ENV.fetch("SERIES_WORKERS", 200))
roots = -> { [File.expand_path("../..", __dir__), Bench::Released.folder] }

# Each version reads what its own recorder wrote. Only a rise of RSS brings a capture, so each request keeps 300 KB.
record = <<~RUBY
  require "heapscope"
  require #{File.expand_path("../redmine/traffic", __dir__).dump}
  Drive.warm
  4.times do |seed|
    Process.wait(fork do
      HeapScope::Recorder.start(dir: ARGV.first, every: 0.3)
      random, $kept = Random.new(seed), []
      until Dir["\#{ARGV.first}/*-\#{Process.pid}-*/capture-*"].size >= 6
        Traffic.request(random)
        $kept << "x" * 300_000
        sleep 0.1
      end
      Process.kill(:KILL, Process.pid)
    end)
  end
RUBY

# The other workers are copies with a pid of their own. Neither version shares any work between files that are equal.
multiply = lambda do |recorded, folder|
  Dir["#{recorded}/*/"].cycle.first(workers).each.with_index(1) do |source, pid|
    FileUtils.mkdir_p(copy = File.join(folder, pid.to_s))
    FileUtils.ln(Dir["#{source}capture-*"], copy)
    File.binwrite("#{copy}/timeline", File.binread("#{source}timeline").sub(/"pid":\d+/, %("pid":#{pid})))
  end
end

program = <<~'RUBY'
  peak = $stdout.dup
  $stdout.reopen(File::NULL)
  at_exit { peak.puts File.read("/proc/self/status")[/^VmHWM:\s*(\d+)/, 1] }
  load ARGV.shift
RUBY

# The seconds and the peak RSS of a command that must exit with this status.
command = lambda do |root, status, *words|
  began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  kilobytes = IO.popen([RbConfig.ruby, "-e", program, "#{root}/exe/heapscope", *words], &:read)
  abort "heapscope #{words.first} failed" unless Process.last_status.exitstatus == status
  [Process.clock_gettime(Process::CLOCK_MONOTONIC) - began, Integer(kilobytes) / 1024.0]
end

probe(:heaps) do
  Bench::Workloads.shop(5_000_000)
  Array.new(8) do |index|
    (Thread.main[:kept] ||= []).concat(Array.new(20_000) { "x" * 50 })
    GC.start
    HeapScope::Heap.capture.save(File.join(ENV.fetch("SERIES_FOLDER"), "#{index}.heap"))
  end
end

report do
  Dir.mktmpdir do |dir|
    ENV["SERIES_FOLDER"] = dir
    heaps = measure(:heaps, on: :empty)
    one, all = [[0, "heap", heaps.last], [1, "leaks", *heaps]].map { command.call(roots.call.first, *_1).last }
    check "peak MB of leaks, 8 heaps of 5 million objects", all, target: 400, detail: "heap on one: #{one.round} MB"
  end
  each_workload(%i[redmine]) do
    seconds = roots.call.map do |root|
      Dir.mktmpdir do |dir|
        system({ "LEAK" => "1" }, RbConfig.ruby, "-I#{root}/lib", "-e", record, "#{dir}/recorded", exception: true)
        multiply.call("#{dir}/recorded", "#{dir}/all")
        command.call(root, 1, "postmortem", "#{dir}/all").first
      end
    end
    compare "postmortem of #{workers} workers / 1.1's", *seconds, target: 0.1
  end
end
