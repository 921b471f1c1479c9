# frozen_string_literal: true

# The names and result keys that programs written for HeapScope 0.7 rely on.
RSpec.describe "The public interface" do
  include ReportBuilders

  it "has these constants and no others, with every part loaded" do
    names = ruby_json(<<~RUBY)
      %w[rspec/expectations rspec/core minitest].each { require _1 }
      %w[cli middleware sidekiq_middleware rails rake rspec minitest].each { require "heapscope/\#{_1}" }
      HeapScope.constants.each { HeapScope.const_get(_1) }
      puts JSON.generate(HeapScope.constants)
    RUBY
    expect(names - %w[Traces Agent Recorder]).to match_array(
      %w[Aging AllocationTracer AnalysisLimitError Analyzer Baseline Budget BudgetExceededError CLI Capabilities
         CapabilityError Catalog Classification Closures Collector Config ConfigLoader ConfigurationError Detectors
         Diagnostics Diff Dominators Error Extrapolation Fibers Finding Findings Flamegraph Fragmentation GCTracker
         Globals Graph Growth Heap Holder InvalidReportError Middleware Minitest Monitor Noise Notifications Overhead
         Pack Paths Probe RSpecMatchers Rails Report Reproduction RetentionSession Runtime SCHEMA_VERSION Schema
         Scorecard Session SidekiqMiddleware Snapshot SnapshotError Suggest Tables TrendStore
         UnsupportedRuntimeError VERSION]
    )
  end

  it "has every error under one StandardError" do
    errors = %w[UnsupportedRuntime Snapshot InvalidReport Capability AnalysisLimit Configuration BudgetExceeded]
    expect(errors.map { |name| HeapScope.const_get("#{name}Error") }).to all(be < HeapScope::Error)
    expect(HeapScope::Error.superclass).to eq(StandardError)
  end

  it "gives back from JSON all that each kind of run reported" do
    stub_const("CONTRACT_KEPT", [])
    work = proc { CONTRACT_KEPT << Array.new(300) { Object.new } }
    [HeapScope.retention_test(cycles: 5, &work), HeapScope.experiment(runs: 3, &work),
     HeapScope.check_budget(budget: :ci_strict, &work)].each do |report|
      expect(HeapScope::Report.from_h(JSON.parse(report.to_json)).to_h).to eq(report.to_h)
    end
  end

  it "describes a run's Ruby and its GC, and ranks its findings" do
    stub_const("CONTRACT_KEPT", [])
    report = HeapScope.retention_test(cycles: 4) { CONTRACT_KEPT << Array.new(300) { Object.new } }
    expect(report.runtime_info).to include(ruby: RUBY_VERSION)
    expect(report.gc_correlation).to eq(samples: 5, first_live: report.before.heap_live_slots,
                                        last_live: report.after.heap_live_slots, first_rss: report.before.rss_bytes,
                                        last_rss: report.after.rss_bytes)
    expect(report.ranked_findings.map(&:code).first).to eq("HS004")
    expect(HeapScope::Report::Text.render(report)).to eq(report.to_text).and include("CONTRACT_KEPT")
  end

  it "takes snapshots through a Collector, with the GC's own counters" do
    collector = HeapScope::Collector.new(runtime: HeapScope.runtime, config: HeapScope::Config.new)
    before = GC.stat
    snapshot = collector.capture(mode: "lightweight")
    after = GC.stat
    { gc_generation: :count, total_allocated_objects: :total_allocated_objects,
      total_freed_objects: :total_freed_objects }.each do |reader, key|
      expect(snapshot.public_send(reader)).to be_between(before[key], after[key])
    end
    expect([HeapScope::Snapshot::SLIM_CLASS_LIMIT, HeapScope::Snapshot::SLIM_ALLOC_LIMIT]).to eq([40, 20])
  end

  it "takes ActiveSupport's durations and indifferent Hashes", :frameworks do
    result = ruby_json(<<~RUBY)
      require "logger"
      require "active_support/all"
      report = HeapScope.measure(recovery_wait: 0.01.seconds, metadata: { kind: "mine" }.with_indifferent_access) { nil }
      copy = HeapScope::Report.from_h(report.to_h.with_indifferent_access)
      puts JSON.generate([HeapScope::Monitor.new(interval: 2.minutes).interval, report.metadata[:kind], copy.to_h == report.to_h])
    RUBY
    expect(result).to eq([120, "mine", true])
  end

  it "does not call a thread's own `name`" do
    thread = Thread.new do
      Thread.current.name = "worker"
      Thread.current.define_singleton_method(:name) { raise "called" }
      HeapScope.snapshot.process[:thread]
    end
    expect(thread.value).to eq("worker")
  end

  it "times snapshots through Overhead" do
    expect(HeapScope::Overhead.measure_snapshot(mode: "standard", runs: 2))
      .to include(mode: :standard, runs: [include(:seconds, :duration_ms, :classes)] * 2)
  end

  it "answers what the runtime can do, also as JSON" do
    expect(HeapScope.runtime).to have_attributes(reachable_objects?: true, memsize?: true, rss_tracking?: true,
                                                 each_object?: true, gc_stat?: true)
    expect(JSON.parse(HeapScope.capabilities.to_json))
      .to include("engine" => "ruby", "allocation_tracing" => HeapScope.runtime.allocation_tracing?)
  end

  it "records sites between an AllocationTracer's start! and stop!", :hook do
    lines = ruby_json(<<~RUBY)
      tracer = HeapScope::AllocationTracer.new
      tracer.start!
      during = HeapScope.runtime.allocation_info(Object.new)&.fetch(:line) == __LINE__
      tracer.stop!
      puts JSON.generate([tracer.available? && during, HeapScope.runtime.allocation_info(Object.new)])
    RUBY
    expect(lines).to eq([true, nil])
  end

  it "leaves out of persistent_classes what grew by less than min_delta" do
    stub_const("ContractItem", Class.new)
    stub_const("CONTRACT_KEPT", [])
    session = HeapScope::RetentionSession.new
    4.times { session.sample && 20.times { CONTRACT_KEPT << ContractItem.new } }
    names = [60, 61].map { |min_delta| session.persistent_classes(min_delta:).map { |row| row[:name] } }
    expect(names.map { |list| list.include?("ContractItem") }).to eq([true, false])
  end

  it "scores findings, and keeps the suspected cause apart" do
    findings = { "HS002" => :high, "HS001" => "medium", "X" => :low }.map do |code, severity|
      HeapScope::Finding.new(code:, severity:, suspected_cause: "a cache")
    end
    expect(findings.map { |finding| HeapScope::Findings.priority_score(finding) }).to eq([120, 65, 11])
    expect(HeapScope::Findings::SEVERITY_WEIGHT).to eq(high: 100, medium: 50, low: 10)
    expect(findings.first.to_h).to include(suspected_cause: "a cache", facts: [])
  end

  { sawtooth: [10, 500, 10, 500, 10, 500, 10], bursty: [10, 10, 10, 900, 10, 10, 10],
    linear_growth: [100, 210, 190, 400, 390, 600, 700] }.each do |pattern, numbers|
    it "calls #{numbers} #{pattern}" do
      expect(HeapScope::Growth.analyze(numbers)).to include(pattern:)
      expect(HeapScope::Growth::PATTERNS).to include(pattern)
    end
  end

  it "knows the noisy names" do
    names = %w[RubyVM::InstructionSequence Zeitwerk::Loader Bootsnap::X ActiveSupport::Dependencies HeapScope::Report]
    expect([*names, "Order"].select { |name| HeapScope::Noise.noisy?(name) }).to eq(names)
    expect(HeapScope::Noise.noisy?("Order", patterns: [/Ord/])).to be(true)
    expect(HeapScope::Noise.suggestion_patterns).to include(match("Zeitwerk::Loader"))
  end

  it "validates a schema" do
    stamp = { "schema_version" => HeapScope::SCHEMA_VERSION, "heapscope_version" => "0.7.0" }
    expect(HeapScope::Schema.validate!(stamp)).to be(true)
    expect { HeapScope::Schema.validate!(stamp.merge("schema_version" => 2)) }
      .to raise_error(HeapScope::InvalidReportError)
  end

  it "reads a report into a Scorecard, a Budget and a Baseline" do
    report = report_retaining(600, 48_000, rss: 4096)
    baseline = HeapScope::Baseline.create(report_retaining(0), scratch("baseline.json"))
    expect(HeapScope::Scorecard.from_report(report, title: "t")).to have_attributes(title: "t", rss_delta: 4096)
    expect(HeapScope::Budget.new(max_retained_objects: 599, preset_name: :mine).evaluate(report))
      .to include(passed: false, preset: :mine)
    expect(HeapScope::Baseline.compare(baseline, report)).to include(current_retained_bytes: 48_000)
  end
end
