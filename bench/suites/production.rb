# frozen_string_literal: true

require "tmpdir"
require_relative "../lockstep"

seconds = Integer(ENV.fetch("PRODUCTION_SECONDS", 150))
# The recorder's default.
INTERVAL = 600

# Ruby takes short cuts in a process with one thread, which no server is.
plain = -> { Thread.new { sleep } && ->(path) { Drive.get(path) } }
records = -> { HeapScope::Recorder && HeapScope.const_get(:Records) }
lines = ->(**options) { HeapScope.const_get(:Lines).new(**options) }

# Each variant's ratio to the plain app.
race = lambda do |variants, **options|
  Bench::Lockstep.open({ plain:, **variants }, **options) do |lockstep|
    round = -> { Drive::PATHS.map { |path| lockstep.call(path) } }
    3.times { round.call }
    deadline = Time.now + seconds
    rounds = [round.call]
    rounds << round.call while Time.now < deadline
    variants.keys.to_h { [_1, Bench::Lockstep.ratio(rounds, _1, :plain)] }
  end
end

# The timeline and the noting of requests, with no capture. The recorder's threads wake by the clock, so a race on one
# core would count them several times over. One process therefore takes turns with and without it, in an order by lot.
probe(:between) do
  Dir.mktmpdir do |dir|
    bare = Rails.application.method(:call)
    turn = lambda do |is_on|
      is_on ? HeapScope::Recorder.start(dir:) : HeapScope::Recorder.stop
      app = Rack::MockRequest.new(is_on ? Rails.application : bare)
      sleep 0.02 # It tidies its folder first.
      gc_nanos = GC.total_time
      spent = cpu_time { Drive::PATHS.each { |path| app.get(path, "HTTP_HOST" => "localhost") } }
      [is_on, { seconds: spent - ((GC.total_time - gc_nanos) / 1e9) }]
    end
    deadline = Time.now + seconds
    rounds = []
    rounds << [[true, false].shuffle.to_h(&turn)] while Time.now < deadline
    HeapScope::Recorder.stop
    { recording: Bench::Lockstep.ratio(rounds, true, false) }
  end
end

# The sampling of malloc that a native leak turns on.
probe(:sampling) do
  sampling = lambda do
    open = lines.call(eager: true)
    File.open(File::NULL, "wb") { |file| open.capture(file) }
    plain.call.then { |job| ->(path) { open && job.call(path) } }
  end
  race.call({ control: plain, sampling: })
end

# The hook also runs as objects are freed, so GC time counts. The client is a real one, with its default settings.
probe(:lines) do
  Dir.mktmpdir do |dir|
    ENV["HEAPSCOPE_AGENT_DIR"] = dir
    window = -> { [lines.call, plain.call].then { |open, job| ->(path) { [open.record, job.call(path)].last } } }
    watched = lambda do
      HeapScope::Agent.start
      command = [RbConfig.ruby, File.expand_path("../../exe/heapscope", __dir__), "leaks", "--pid", Process.pid.to_s]
      Bundler.with_unbundled_env { spawn({ "HEAPSCOPE_AGENT_DIR" => dir }, *command, %i[out err] => File::NULL) }
      plain.call
    end
    race.call({ window:, watched: }, with_gc: true)
  end
end

# The CPU seconds of a capture in this process and its child, and the most that a record of 100 captures ever takes.
probe(:captures) do
  Dir.mktmpdir do |dir|
    record = records.call::Folder.new(dir).begin_record(host: "bench", pid: Process.pid, started_at: Time.now.to_f)
    open = lines.call
    most = 0
    times = Array.new(100) do
      open.record
      Drive.run(2)
      before = Process.times.sum
      record.add_capture { |file| open.capture(file).tap { most = [most, record.bytes].max } }
      Process.times.sum - before
    end
    { seconds: median(times), megabytes: most / 1e6, window: records.call::Schedule::WINDOW_SECONDS }
  end
end

report do
  each_workload(%i[redmine]) do |workload|
    cpu = %i[between sampling lines].map { |name| measure(name, on: workload) }.inject(:merge)
    capture = measure(:captures, on: workload)
    figure = ->(name) { format("%<value>.3f ± %<error>.3f", cpu[name]) }
    in_windows = (cpu[:window][:value] - 1) * capture[:window]
    check "redmine: CPU with the recorder on", cpu[:recording][:value] + ((in_windows + capture[:seconds]) / INTERVAL),
          target: 1.01, detail: "#{figure.call(:recording)} between captures; #{figure.call(:window)} in a window; " \
                                "#{capture[:seconds].round(2)} s a capture"
    puts "  while a native leak is suspect, that is multiplied by #{figure.call(:sampling)}"
    puts "  control, a second process without heapscope at work: #{figure.call(:control)}"
    check "redmine: CPU while leaks --pid records lines", cpu[:watched][:value],
          target: 1.05, detail: figure.call(:watched)
    check "redmine: MB of disk for one worker", capture[:megabytes], target: 30
  end
end
