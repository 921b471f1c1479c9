# frozen_string_literal: true

Node = Struct.new(:left, :right)
LINKS = %i[@a @b @c @d @e @f].freeze

# What each cycle of a leak hunt costs, besides the work.
sample = lambda do |**options|
  HeapScope.const_get(:Sampler).open(mode: :lightweight, force_gc: true, graph: true, config: HeapScope.config) do |run|
    run.sample(may_wait: true)
    median_times(gc: -> { GC.start }, sample: -> { run.sample(may_wait: true) }, **options)
  end
end

# A tree whose nodes have any of 26 classes, and use any two of six variables.
irregular = lambda do |size, random|
  @kinds ||= ("A".."Z").map { |letter| Object.const_set("Node#{letter}", Class.new) }
  open = [[root = @kinds.first.new, LINKS.first]]
  size.times do
    slot = random.rand(open.size)
    open[slot], open[-1] = open[-1], open[slot]
    parent, link = open.pop
    child = parent.instance_variable_set(link, @kinds.sample(random:).new)
    LINKS.sample(2, random:).each { |name| open << [child, name] }
  end
  root
end

probe(:sample) { sample.call(clock: Process::CLOCK_MONOTONIC) }

# What a default run takes outside its block, and what its hook on allocations adds inside. Each is the median page's.
probe(:own_time) do
  elapsed = ->(&work) { time_on(Process::CLOCK_MONOTONIC, &work) }
  runs = Drive::PATHS.map do |path|
    page, gc = [-> { Drive.get(path) }, -> { GC.start }].map { |job| median(Array.new(5) { elapsed.call(&job) }) }
    inside = cycles = 0
    all = elapsed.call do
      report = HeapScope.retention_test { inside += elapsed.call { Drive.get(path) } }
      cycles = report.verdict == :healthy ? report.metadata[:cycles] : abort(report.to_text)
    end
    [(all - inside) / gc, (inside - (cycles * page)) / gc]
  end
  outside, hook = runs.transpose
  { median: median(outside), most: outside.max, hook: median(hook) }
end

probe(:pages) do
  ratios = Drive::PATHS.map do |path|
    auto, fixed = [:auto, 8].map { |cycles| cpu_time { HeapScope.retention_test(cycles:) { Drive.get(path) } } }
    auto / fixed
  end
  { median: median(ratios), most: ratios.max }
end

balanced = ->(size) { Node.new(balanced.call(size / 2), balanced.call((size - 1) / 2)) if size.positive? }
shapes = { tree: -> { balanced.call(2_000_000) }, list: -> { Array.new(2_000_000) { Node.new } } }

# The two take turns, as the two sides of any ratio do.
probe(:shapes) do
  rounds = Array.new(3) do
    shapes.transform_values do |build|
      Thread.main[:kept] = nil
      GC.start
      Thread.main[:kept] = build.call
      sample.call[:sample]
    end
  end
  shapes.keys.to_h { |shape| [shape, median(rounds.map { |round| round[shape] })] }
end

[10, 40].each do |cycles|
  probe(:"irregular_#{cycles}") do
    kept = [irregular.call(20_000, random = Random.new(1))]
    peak_bytes { HeapScope.retention_test(cycles:) { kept[0] = irregular.call(20_000, random) } }.fdiv(1 << 20)
  end
end

[500, 5000].each do |count|
  probe(:"leaks_#{count}") do
    lists = ("Aaa"..).first(count).map { |name| Object.const_set("Leak#{name}", []) }
    cpu_time { HeapScope.retention_test(cycles: 8) { lists.each { |list| list << Object.new } }.to_text }
  end
end

report do
  each_workload(%i[redmine]) do |workload|
    times = measure(:sample, on: workload)
    compare "#{workload}: a sample with its GC / GC.start, elapsed", times[:sample], times[:gc], target: 2.2
    own = measure(:own_time, on: workload)
    check "#{workload}: own time in a healthy run / GC.start", own[:median],
          target: 12, detail: "at most #{own[:most].round(1)}; the hook adds #{own[:hook].round(1)} to the cycles"
    pages = measure(:pages, on: workload)
    check "#{workload}: :auto / 8 cycles, the median page", pages[:median], target: 2,
                                                                            detail: "at most #{pages[:most].round(2)}"
  end
  tree, list = measure(:shapes, on: :empty).values_at(:tree, :list)
  compare "a sample of a tree / of a list, 2 million objects", tree, list, target: 1.5
  short, long = [10, 40].map { |cycles| measure(:"irregular_#{cycles}", on: :empty) }
  check "extra MB for 40 cycles of an irregular tree", long, target: 60, detail: "#{short.round} MB for 10"
  few, many = [500, 5000].map { |count| measure(:"leaks_#{count}", on: :empty) }
  compare "a report of 5,000 leaks / of 500", many, few, target: 12
end
