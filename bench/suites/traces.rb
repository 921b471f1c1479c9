# frozen_string_literal: true

require_relative "../crossover"

seconds = Integer(ENV.fetch("TRACES_SECONDS", 60))
# A new process traces everything until its first credit is spent, and samples each route densely at first.
HEAD_START_ROUNDS = 32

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

plain = ->(path) { get.call(Rails.application, path) }

# What `config.heapscope.traces = true` sets up. Off, there is no middleware and no subscriber. The job gives whether
# its request was counted.
tracing = lambda do |**settings|
  # The allowance is a share of all of a process's time, and this one has traces for half of that.
  HeapScope.config.trace_overhead /= 2
  settings.each { |name, value| HeapScope.config.public_send(:"#{name}=", value) }
  events = ActiveSupport::Notifications
  native = HeapScope.const_get(:Native)::Request
  counted = nil
  app = HeapScope::Traces::Middleware.new(->(env) { Rails.application.call(env).tap { counted = native.traced? } })
  subscriptions = []
  lambda do |is_on|
    subscriptions.each { events.unsubscribe(_1) }
    subscriptions = is_on ? HeapScope.const_get(:Tracing)::RailsSpans::SUBSCRIBERS.map { events.subscribe(*_1) } : []
    is_on ? ->(path) { get.call(app, path) || counted } : plain
  end
end

stackprof = lambda do |is_on|
  is_on ? StackProf.start(mode: :object, interval: 1000) : StackProf.stop
  plain
end

settings = {
  control: -> { ->(_) { plain } },
  default: -> { tracing.call },
  bytes: -> { tracing.call(trace_bytes: true) },
  every: -> { tracing.call(trace_bytes: true, trace_rate: 1.0) },
  stackprof: -> { stackprof },
  peak: -> { ->(is_on) { is_on ? ->(path) { HeapScope.peak { plain.call(path) }.bytes } : plain } }
}

settings.each do |name, setting|
  probe(name) do
    next {} if name == :stackprof && !load_gem.call("stackprof")

    ratio = Bench::Crossover.new(Drive::PATHS, &setting).measure(head_start: HEAD_START_ROUNDS, seconds:)
    ratio.except(:values).merge(share: ratio[:values].count(true).fdiv(ratio[:values].size))
  end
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
    cpu = settings.keys.to_h { [_1, measure(_1, on: workload)] }
    figure = ->(name) { format("%<value>.3f ± %<error>.3f", cpu[name]) }
    { default: "at the default setting", bytes: "at that setting with bytes" }.each do |name, title|
      check "redmine: CPU #{title}", cpu[name][:value],
            target: 1.01, detail: "#{figure.call(name)}; #{(cpu[name][:share] * 100).round}% of requests counted"
    end
    check "redmine: the share of requests not counted", 1 - cpu[:default][:share], target: 0 if RUBY_VERSION >= "3.3"
    check "redmine: CPU with lines and bytes for every request", cpu[:every][:value],
          target: 1.05, detail: figure.call(:every)
    if cpu[:stackprof].any?
      ours, theirs = cpu.values_at(:every, :stackprof).map { _1[:value] - 1 }
      check "redmine: that overhead / stackprof's object mode's", ours / theirs,
            target: 0.5, detail: "stackprof at an interval of 1,000: #{figure.call(:stackprof)}"
    end
    check "redmine: CPU inside HeapScope.peak", cpu[:peak][:value], target: 1.5, detail: figure.call(:peak)
    puts "  control, with nothing to turn on: #{figure.call(:control)}"
    times = measure(:memory_profiler, on: workload)
    puts "  memory_profiler: #{times.empty? ? "not installed" : (times[:profiled] / times[:plain]).round(1)}"
  end
  { fixed_names: "500 endpoints", endless_names: "endless new names" }.each do |probe, title|
    half, whole = measure(probe, on: :empty)
    check "#{title}: MB after a million requests", whole, target: 25
    check "#{title}: MB of that in the second half", whole - half, target: 1
  end
end
