# frozen_string_literal: true

RSpec.describe "HeapScope.measure" do
  let!(:kept) { stub_const("Ledger::KEPT", []) }
  let!(:order) { stub_const("Order#{rand(1 << 40)}", Class.new) }

  def keep(count) = count.times { kept << order.new }

  it "finds that an empty block allocates and retains nothing, the first time too" do
    result = ruby_json(<<~RUBY)
      report = HeapScope.measure(force_gc: true) { nil }
      puts JSON.generate([report.verdict, report.diff.surviving_estimate, report.diff.heap_bytes_estimate_delta,
                          report.metadata[:objects_allocated_during]])
    RUBY

    expect(result).to eq(["healthy", 0, 0, 0])
  end

  it "counts exactly what is kept among what is thrown away, and names its holder" do
    report = HeapScope.measure(force_gc: true) { 30_000.times { |i| (i % 30).zero? ? keep(1) : order.new } }

    expect(report.retained_count_for(order)).to eq(1000)
    expect(report.holders.first).to have_attributes(path: "Ledger::KEPT", objects_per_cycle: 1000)
    expect(report.suspects).to include(include(name: order.name, delta_count: 1000, severity: :high))
  end

  it "does not count the block's value" do
    %i[standard production_safe].each do |mode|
      report = HeapScope.measure(force_gc: true, mode:) { Array.new(5000) { order.new } }

      expect(report.retained_count_for(order)).to eq(0)
      expect(report.metadata[:block_result_class]).to eq("Array")
    end
  end

  it "does not call uncollected garbage a leak" do
    GC.disable
    report = HeapScope.measure(force_gc: false) { 5000.times { order.new } }

    expect(report).to have_attributes(verdict: :inconclusive, healthy?: false, limitations: include(/garbage/))
    expect(report.findings.map { [_1.code, _1.severity] }).to eq([["HS001", :low], ["HS002", :low]])
  ensure
    GC.enable
  end

  it "counts BasicObjects and instances of anonymous classes" do
    anonymous = Class.new(order)
    report = HeapScope.measure(force_gc: true) { 200.times { kept << BasicObject.new << anonymous.new } }

    expect([BasicObject, "(anonymous #{order})"].map { report.retained_count_for(_1) }).to eq([200, 200])
  end

  it "has 0.7's metadata, and keeps the caller's" do
    report = HeapScope.measure(force_gc: true, recovery_wait: 0.01, metadata: { kind: "import", batch: 7 }) { keep(9) }

    expect(report.metadata).to include(kind: "import", batch: 7, force_gc: true, elapsed_seconds: be_positive,
                                       objects_allocated_during: be >= 9, allocation_rate_per_sec: be_positive)
    expect(report.metadata[:phases]).to match(before: report.before.id, immediately_after: String, after_gc: String,
                                              after_idle: report.after.id)
    expect(report.metadata[:recovery].keys.map(&:name).sort)
      .to eq(%w[after_gc after_idle baseline peak].product(%w[live rss]).map { _1.join("_") })
  end

  it "records allocation sites when asked", :hook do
    report = HeapScope.measure(track_allocations: true) { keep(300) }
    site = "spec/heapscope/leaks/measure_spec.rb:#{method(:keep).source_location.last}"

    expect(report.allocation_sites.first).to include(site:, count: 300, classes: { order.name => 300 })
    expect(report.after.allocation_sites).to include(site)
  end

  it "says that the counts are the whole process's when other threads are alive" do
    thread = Thread.new { sleep }

    expect(HeapScope.measure { nil }.limitations).to include(/whole process/)
  ensure
    thread.kill.join
  end

  { max_objects: 100, max_edges: 100, max_graph_depth: 2, max_pause_ms: 0 }.each do |setting, value|
    it "is inconclusive when #{setting} is reached, whatever the part that it saw" do
      HeapScope.config.public_send("#{setting}=", value)
      reports = [HeapScope.measure(force_gc: true) { keep(5000) }, HeapScope.retention_test(within: 0) { keep(5) }]

      expect(reports).to all(have_attributes(verdict: :inconclusive, healthy?: false,
                                             limitations: include(/#{setting}/)))
    end
  end

  it "is not affected by caps that are not reached" do
    HeapScope.configure { |config| config.max_objects = config.max_edges = config.max_graph_depth = 1 << 30 }

    expect(HeapScope.measure(force_gc: true) { keep(3) }).to have_attributes(verdict: :healthy, holders: [anything])
  end

  it "changes no setting" do
    expect do
      HeapScope.measure(force_gc: true, mode: :deep, track_allocations: true) { keep(1) }
      HeapScope.retention_test(cycles: 3, mode: :standard) { keep(1) }
      HeapScope.snapshot(max_objects: 10, max_pause: 1, sample_rate: 0.5)
    end.not_to(change { HeapScope.doctor[:config] })
  end

  it "passes the block's exception on" do
    expect { HeapScope.measure(track_allocations: true) { raise IOError, "theirs" } }.to raise_error(IOError, "theirs")
  end

  describe "compare" do
    it "counts snapshots that follow a major GC as collected, from objects or from files" do
      result = ruby_json(<<~RUBY)
        require "tmpdir"
        Order = Class.new
        kept = []
        before, after = Array.new(2) { |turn| kept.concat(Array.new(turn * 500) { Order.new }); GC.start; HeapScope.snapshot }
        saved = Dir.mktmpdir { |dir| HeapScope.compare(before.save("\#{dir}/a.json"), after.save("\#{dir}/b.json")) }
        reports = [HeapScope.compare(before, after, metadata: { step: 1 }), saved]
        puts JSON.generate(reports.map { [_1.verdict, _1.findings.map(&:subject), _1.metadata] })
      RUBY

      expect(result).to eq([["leaking", ["Order"], { step: 1 }], ["leaking", ["Order"], {}]])
    end

    it "gives holders for two deep snapshots, also after they were saved" do
      before = HeapScope.snapshot(mode: :deep)
      keep(500)
      after = HeapScope.snapshot(mode: :deep)
      loaded = [before, after].map { |snapshot| HeapScope::Snapshot.from_h(JSON.parse(snapshot.to_json)) }

      expect([[before, after], loaded].map { HeapScope.compare(*_1).holders.first.path }).to all(eq("Ledger::KEPT"))
    end

    it "is inconclusive when a snapshot was capped" do
      capped = HeapScope.snapshot(max_objects: 100)

      expect(capped).to have_attributes(sampled: true, limitations: [/max_objects/])
      expect(capped.class_stats.values.sum { _1[:count] }).to be <= 100
      expect(HeapScope.compare(capped, HeapScope.snapshot)).to have_attributes(verdict: :inconclusive, findings: [])
    end

    it "is what Analyzer and Report.from_diff give" do
      before = HeapScope.snapshot
      keep(500)
      diff = HeapScope::Diff.new(before, HeapScope.snapshot)
      analysis = HeapScope::Analyzer.new.analyze_diff(diff, context: { force_gc: true })

      expect(analysis[:findings]).to include(have_attributes(code: "HS001", subject: order.name, severity: :medium))
      expect(HeapScope::Report.from_diff(diff, analysis:)).to have_attributes(summary: analysis[:summary], diff:)
    end
  end

  describe "over several runs" do
    it "repeats" do
      expect(HeapScope.repeat(4) { keep(2) }.holders.map(&:series)).to eq([[0, 2, 4, 6, 8]])
    end

    it "gives an experiment's spread" do
      report = HeapScope.experiment(runs: 4) { |run| kept << Array.new(1000 * run) { Object.new } }

      expect(report.metadata).to include(kind: "experiment")
      expect(report.summary).to include(runs: 4, rss_delta: include(:min, :max, :median, :p95, :mean, :variance))
      expect(report.summary[:retained_objects])
        .to match(min: be_within(20).of(0), max: 3001, median: 1501, p95: 3001, mean: be_within(5).of(1501),
                  variance: be_within(1).percent_of(1_250_000))
    end

    it "finds the holder in a session that the caller samples" do
      session = HeapScope::RetentionSession.new(metadata: { job: "import" })
      snapshots = Array.new(5) { |cycle| keep(20) && session.sample(label: "cycle #{cycle}") }
      analysis = HeapScope::Analyzer.new.analyze_retention(session)

      expect(session.samples.map(&:to_a)).to eq(snapshots.each_with_index.map { |snapshot, i| [i, snapshot, true] })
      expect(session.class_series[order.name]).to include(series: [20, 40, 60, 80, 100], delta: 80)
      expect([session.persistent_classes, analysis[:persistent]]).to all(match([include(name: order.name)]))
      expect(analysis[:collections]).to match([include(owner: "Ledger::KEPT", kind: :unbounded_candidate)])
      expect([session.finish, HeapScope::Report.from_retention_session(session)])
        .to all(have_attributes(holders: [have_attributes(path: "Ledger::KEPT")], metadata: include(job: "import")))
    end

    it "does not take a session's own snapshots for a leak" do
      session = HeapScope::RetentionSession.new
      8.times { session.sample }

      expect(session.finish).to have_attributes(verdict: :healthy, findings: [])
    end
  end

  it "shows sites in a deep snapshot while tracing is on", :hook do
    traced = HeapScope::AllocationTracer.new.with_tracing { keep(40) && HeapScope.snapshot(mode: :deep) }

    expect(traced.allocation_sites.values).to include(include(classes: { order.name => 40 }, method_id: /keep/))
    expect(HeapScope.snapshot(mode: :deep).allocation_sites).to be_empty
  end

  it "times snapshots" do
    expect(HeapScope.overhead(runs: 2))
      .to match(mode: :lightweight, avg_seconds: be_positive, note: String,
                runs: [{ seconds: be_positive, duration_ms: be_positive, classes: be > 50 }] * 2)
  end

  it "gives the value of after_warmup's block" do
    expect(HeapScope.after_warmup { :value }).to eq(:value)
  end

  %i[measure experiment after_warmup].each do |name|
    it("needs a block for #{name}") { expect { HeapScope.public_send(name) }.to raise_error(ArgumentError, /block/) }
  end
end
