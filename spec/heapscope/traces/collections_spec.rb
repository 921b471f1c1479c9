# frozen_string_literal: true

RSpec.describe "the collections in traces" do
  include_context "with the command line"
  include TraceFiles

  # `counted` gives the causes of an endpoint, and `ran` the minor and major collections that Ruby counts in a block.
  def traced(source, **options)
    ruby_json(<<~RUBY, **options)
      HeapScope.config.trace_rate = 0.0
      def counted(name) = HeapScope.traces[name].collections[:by_cause]
      def kinds(name) = HeapScope.traces.to_h(endpoint: name)[:gc].values_at(:minor, :major)
      def ran
        minor, major = GC.stat(:minor_gc_count), GC.stat(:major_gc_count)
        yield
        [GC.stat(:minor_gc_count) - minor, GC.stat(:major_gc_count) - major]
      end
      HeapScope.trace("first") { nil }
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  it "has each cause as often as GC.latest_gc_info gave it, in a request that is not traced" do
    seen, total, counted = traced(<<~RUBY)
      seen = Hash.new(0)
      kept = []
      steps = [[300_000, -> { kept << [] }], [600_000, -> { [] }], [300, -> { kept << "x" * 300_000 }],
               [300, -> { "x" * 300_000 }], [2, -> { GC.start }], [3, -> { GC.start(full_mark: false) }]]
      total = HeapScope.trace("work") do
        first = count = GC.count
        steps.each do |times, step|
          times.times do
            step.call
            until count == GC.count
              count, by, major = GC.count, GC.latest_gc_info(:gc_by), GC.latest_gc_info(:major_by)
              seen[major ? "major_\#{by == :method ? by : major}" : "minor_\#{by}"] += 1
            end
          end
        end
        GC.disable
        GC.count - first
      end
      [seen, total, counted("work")]
    RUBY

    # One step may start two collections, and then the loop sees only the second.
    expect(counted).to include(seen.transform_values { be >= _1 }).and include(major_method: 2, minor_method: 3)
    expect([counted.values.sum, seen.values.sum]).to match([total, be > total * 0.75])
    expect(seen).to include(:minor_newobj, :minor_malloc)
    expect(counted.keys.grep(/major/).size).to be > 1
  end

  it "gives each collection to the one request that started it, among threads, and none from outside" do
    ran, busy, idle = traced(<<~RUBY)
      GC.start
      done = Queue.new
      idle = Thread.new { HeapScope.trace("idle") { done.pop } }
      Thread.pass until idle.stop?
      GC.start
      ready, go, over = Queue.new, Queue.new, Queue.new
      work = -> { 200.times { 1000.times { [] }; "x" * 200_000; Thread.pass }; GC.start }
      threads = Array.new(4) { Thread.new { HeapScope.trace("busy") { ready << 1; go.pop; work.call; over << 1; done.pop } } }
      4.times { ready.pop }
      counts = ran { go.close; 4.times { over.pop }; GC.disable }
      done.close
      [idle, *threads].each(&:join)
      [counts, kinds("busy"), kinds("idle")]
    RUBY

    expect([busy, idle]).to eq([ran, [0, 0]])
    expect(ran).to all(be >= 4)
  end

  it "has a major collection that is still marking as the request ends, and none of heapscope's own" do
    expect(traced(<<~RUBY)).to eq([{ major_method: 1 }, {}, true])
      $kept = Array.new(300_000) { [] }
      GC.start
      HeapScope.trace("steps") { GC.start(immediate_mark: false, immediate_sweep: false) }
      GC.start
      GC.disable
      before = GC.count
      HeapScope.trace("own") { HeapScope.measure { nil } }
      [counted("steps"), counted("own"), GC.count > before]
    RUBY
  end

  it "gives each of a thread's fibers its own" do
    expect(traced(<<~RUBY)).to eq([{ major_method: 1 }, { minor_method: 2 }])
      GC.start
      GC.disable
      one = Fiber.new { HeapScope.trace("one") { Fiber.yield; GC.start } }
      two = Fiber.new { HeapScope.trace("two") { 2.times { GC.start(full_mark: false); Fiber.yield } } }
      [one, two, two, one, two].each(&:resume)
      [counted("one"), counted("two")]
    RUBY
  end

  it "names settings that this Ruby reads, and that make those collections fewer" do
    source = 'HeapScope.trace("a") { 400_000.times { [] } }; HeapScope.traces.to_h(endpoint: "a")[:gc]'
    cause = traced(source)[:causes].find { _1[:trigger] == "newobj" }
    tuned = traced(source, env: cause[:settings][0][:names].to_h { [_1, "600000"] })

    expect(tuned[:minor]).to be < cause[:count] / 4
  end

  describe "from files" do
    def window(name, ruby, by_cause)
      data = JSON.parse(File.read(Dir["#{TraceFiles::REVISION_THREE}/*.json"].first))
      data["endpoints"]["posts"]["collections"]["by_cause"] = by_cause
      File.write(name, JSON.generate(data.merge("rubies" => [ruby])))
    end

    it "sums revision 3 with earlier ones, whose requests have no count" do
      traces = HeapScope::Traces.load(TraceFiles::REVISION_THREE, TraceFiles::REVISION_TWO, TraceFiles::VERSION_ONE)

      expect(traces["posts"]).to have_attributes(requests: 13,
                                                 collections: {
                                                   requests: 6, by_cause: { major_method: 6 }
                                                 })
      expect(traces.to_text).to include("7 requests started 9 collections: 3 minor and 6 major.")
      expect(HeapScope::Traces.load(TraceFiles::REVISION_TWO).to_h[:gc]).to be_nil
    end

    it "names the settings of the Rubies that were traced, whichever reads them" do
      window("old.json", "3.2", minor_newobj: 5, major_shady: 1)
      window("new.json", "3.3", minor_newobj: 5)
      heaps = "RUBY_GC_HEAP_0_INIT_SLOTS to RUBY_GC_HEAP_4_INIT_SLOTS"

      expect(cli("traces", "old.json").stdout)
        .to match(/5 +minor +newobj .*\n +posts started 100% of them\.\n +Setting: RUBY_GC_HEAP_INIT_SLOTS$/)
        .and include("Setting: RUBY_GC_HEAP_OLDOBJECT_LIMIT_FACTOR")
      expect(cli("traces", "new.json").stdout).to include("Setting: #{heaps}\n")
      cli("traces", "old.json", "new.json", "--html", "page.html")
      expect(File.read("page.html", encoding: "UTF-8"))
        .to include("RUBY_GC_HEAP_INIT_SLOTS on Ruby 3.2; #{heaps} on Ruby 3.3")
    end

    it "gives Prometheus a counter for each cause" do
      HeapScope.config.trace_dir = TraceFiles::REVISION_THREE
      texts = [HeapScope::Traces::Metrics.call("REQUEST_METHOD" => "GET").last.join,
               HeapScope::Traces.load(TraceFiles::REVISION_THREE).export(:prometheus)]

      expect(texts).to all(match(/^heapscope_gc_runs_total\{endpoint="posts",kind="major",trigger="method".*\} 6$/))
      expect(texts).to all(match(/^heapscope_gc_runs_total\{endpoint="jobs",kind="minor",trigger="method".*\} 3$/))
    end
  end
end
