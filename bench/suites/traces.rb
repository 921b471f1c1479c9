# frozen_string_literal: true

require_relative "../lockstep"

seconds = Integer(ENV.fetch("TRACES_SECONDS", 150))
# A new process traces everything until its first credit is spent, and samples each route densely at first.
HEAD_START_ROUNDS = 8

# Bundler hides the gems that are not in Redmine's Gemfile. Gives whether this one is installed.
load_gem = lambda do |name|
  script = "gem '#{name}'; puts Gem.loaded_specs['#{name}'].full_require_paths"
  $LOAD_PATH.concat(Bundler.with_unbundled_env { IO.popen([RbConfig.ruby, "-e", script], err: File::NULL, &:readlines) }
                           .map(&:chomp))
  require name
rescue LoadError
  false
end

get = lambda do |app, path|
  status = Rack::MockRequest.new(app).get(path, "HTTP_HOST" => "localhost").status
  raise "#{path} answered #{status}" unless status == 200
end

plain = -> { ->(path) { get.call(Rails.application, path) } }

# What `config.heapscope.traces = true` sets up, with bytes. The job gives whether its request was traced.
tracing = lambda do |rate|
  HeapScope.config.trace_rate = rate
  HeapScope.config.trace_bytes = true
  HeapScope.const_get(:Tracing)::RailsSpans.install
  native = HeapScope.const_get(:Native)::Request
  traced = nil
  app = HeapScope::Traces::Middleware.new(->(env) { Rails.application.call(env).tap { traced = native.traced? } })
  ->(path) { get.call(app, path) || traced }
end

# Each variant's ratio to the plain app, and every turn that was measured.
race = lambda do |variants|
  Bench::Lockstep.open({ plain:, **variants }) do |lockstep|
    round = -> { Drive::PATHS.map { |path| lockstep.call(path) } }
    HEAD_START_ROUNDS.times { round.call }
    deadline = Time.now + seconds
    rounds = [round.call]
    rounds << round.call while Time.now < deadline
    [variants.keys.to_h { [_1, Bench::Lockstep.ratio(rounds, _1, :plain)] }, rounds.flatten]
  end
end

probe(:default) do
  ratios, turns = race.call(control: plain, default: -> { tracing.call(nil) })
  ratios.merge(share: turns.count { |turn| turn[:default][:value] }.fdiv(turns.size))
end

probe(:every) do
  variants = { every: -> { tracing.call(1.0) },
               peak: -> { ->(path) { HeapScope.peak { get.call(Rails.application, path) }.bytes } } }
  if load_gem.call("stackprof")
    variants[:stackprof] = -> { StackProf.start(mode: :object, interval: 1000) && plain.call }
  end
  race.call(variants).first
end

probe(:memory_profiler) do
  page = -> { Drive.get("/issues/1") }
  next {} unless load_gem.call("memory_profiler")

  median_times(rounds: 3, plain: page, profiled: -> { MemoryProfiler.report(&page) })
end

# The rise of RSS in MB, after half a million requests and after a million. Each endpoint has 50 spans, and allocates on
# any of 2,000 lines, which fills the tables. Windows are handed over as for trace_dir, so both sets of totals fill.
growth = lambda do |&name|
  HeapScope.config.trace_rate = 0.25
  HeapScope.config.trace_bytes = true
  random = Random.new(1)
  lines = Array.new(2000) { RubyVM::InstructionSequence.compile("proc { Array.new(20) { [] } }", "app/#{_1}.rb").eval }
  request = lambda do |index|
    HeapScope.trace(name.call(index, 500)) { HeapScope.span(name.call(index / 500, 50), &lines.sample(random:)) }
    HeapScope.const_get(:Native)::Totals.take_window.clear if (index % 100_000).zero?
  end
  GC.start
  before = status_bytes("VmRSS")
  [0...500_000, 500_000...1_000_000].map do |indexes|
    indexes.each(&request)
    (status_bytes("VmRSS") - before) / 1e6
  end
end

probe(:fixed_names) { growth.call { |index, count| "name #{index % count}" } }
probe(:endless_names) { growth.call { "name #{Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)}" } }

report do
  each_workload(%i[redmine]) do |workload|
    cpu = measure(:default, on: workload).merge(measure(:every, on: workload))
    figure = ->(name) { format("%<value>.3f ± %<error>.3f", cpu[name]) }
    check "redmine: CPU at the default setting", cpu[:default][:value],
          target: 1.01, detail: "#{figure.call(:default)}; #{(cpu[:share] * 100).round}% of requests traced"
    check "redmine: CPU with every request traced", cpu[:every][:value], target: 1.07, detail: figure.call(:every)
    if cpu[:stackprof]
      check "redmine: the same / stackprof's object mode", cpu[:every][:value] / cpu[:stackprof][:value],
            target: 1, detail: "stackprof at an interval of 1,000: #{figure.call(:stackprof)}"
    end
    check "redmine: CPU inside HeapScope.peak", cpu[:peak][:value], target: 1.5, detail: figure.call(:peak)
    puts "  control, a second process without heapscope at work: #{figure.call(:control)}"
    times = measure(:memory_profiler, on: workload)
    puts "  memory_profiler: #{times.empty? ? "not installed" : (times[:profiled] / times[:plain]).round(1)}"
  end
  { fixed_names: "500 endpoints", endless_names: "endless new names" }.each do |probe, title|
    half, whole = measure(probe, on: :empty)
    check "#{title}: MB after a million requests", whole, target: 25
    check "#{title}: MB of that in the second half", whole - half, target: 1
  end
end
