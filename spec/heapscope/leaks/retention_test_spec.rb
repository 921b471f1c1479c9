# frozen_string_literal: true

require "objspace"

RSpec.describe "HeapScope.retention_test" do
  let(:kept) { stub_const("Ledger::KEPT", []) }

  before { stub_const("Receipt", Struct.new(:number)) }

  def leak(count = 10) = count.times { |number| kept << Receipt.new(number) }

  it "names the holder, its rate, its class and its line in four cycles with no warm-up" do
    report = HeapScope.retention_test(cycles: 4) { leak }

    expect(report.holders.map(&:to_h)).to match(
      [include(path: "Ledger::KEPT", class_name: "Array", series: [0, 10, 20, 30, 40], objects_per_cycle: 10)]
    )
    expect(report.holders[0].retained_bytes).to eq([kept, *kept].sum { |object| ObjectSpace.memsize_of(object) })
    expect(report.findings.map { [_1.code, _1.subject] }).to eq([["HS004", "Ledger::KEPT"], %w[HS001 Receipt]])
    expect(report.retention[:persistent]).to match([include(name: "Receipt", delta: 40)])
  end

  it "yields once for each cycle and each warm-up" do
    seen = []
    HeapScope.retention_test(cycles: 3, warmup: 2) { |index| seen << index }

    expect(seen).to eq([0, 1, 2, 3, 4])
  end

  it "finds that an empty block retains nothing, the same in a second run" do
    runs = ruby_json(<<~RUBY)
      reports = Array.new(2) { HeapScope.retention_test { nil } }
      puts JSON.generate(reports.map { [_1.verdict, _1.diff.surviving_estimate, _1.diff.heap_bytes_estimate_delta,
                                        _1.findings, _1.holders, _1.set_aside, _1.retention[:class_series]] })
    RUBY

    expect(runs).to eq([["healthy", 0, 0, [], [], [], []]] * 2)
  end

  it "counts neither the block's value nor earlier reports" do
    reports = []
    report = HeapScope.retention_test(cycles: 5) { (reports[0] = HeapScope.snapshot) && Array.new(5000) { Object.new } }

    expect(report).to have_attributes(verdict: :healthy, holders: [])
  end

  it "gives two leaks a holder each, the faster first" do
    pages = stub_const("Ledger::PAGES", {})
    report = HeapScope.retention_test(cycles: 5) { leak && (pages[pages.size] = "p" * 50_000) }

    expect(report.holders.map(&:path)).to eq(%w[Ledger::PAGES Ledger::KEPT])
  end

  it "gives the same holder with compaction, and the same fingerprint in every process" do
    program = <<~RUBY
      LOG = []
      GC.auto_compact = true if ARGV[0] == "auto"
      report = HeapScope.retention_test(cycles: 6) do
        2000.times { |i| "x" * 100 if (i % 100).positive? || (LOG << Object.new) }
        GC.compact if ARGV[0] == "between"
      end
      puts JSON.generate(report.holders.map { [_1.path, _1.series, _1.objects_per_cycle, _1.fingerprint] })
    RUBY
    results = %w[never between auto].map { |compaction| ruby_json(program, compaction) }

    expect(results.uniq).to match([[["LOG", [0, 20, 40, 60, 80, 100, 120], 20, /\A\h{16}\z/]]])
  end

  it "sets an ignored holder aside, by its path or by its class" do
    reports = [{ ignore_patterns: [/KEPT/] }, { ignored_classes: [Receipt] }].map do |settings|
      settings.each { |name, value| HeapScope.reset_config!.public_send("#{name}=", value) }
      HeapScope.retention_test(cycles: 5) { leak(500) }
    end

    expect(reports.map { [_1.verdict, _1.set_aside.map(&:path)] }).to all(eq([:healthy, ["Ledger::KEPT"]]))
  end

  it "still sees a growing class without the graph" do
    [{ holders: false }, { mode: :production_safe }].each do |options|
      report = HeapScope.retention_test(cycles: 5, **options) { leak }

      expect(report).to have_attributes(verdict: :leaking, holders: [], limitations: [/graph was not walked/])
      expect(report.findings.map(&:subject)).to eq(["Receipt"])
    end
  end

  it "collects twice for a sample only after a finalizer in Ruby has run" do
    work = ["File.open(File::NULL)", "ObjectSpace.define_finalizer(Object.new, DONE)"]
    setup = "DONE = proc {}; 2.times { GC.start }; GC.disable; before = GC.count"
    collections = work.map { hunted(setup, "10.times { #{_1} }", "cycles: 4", after: "GC.count - before")[:after] }

    expect(collections).to eq([5, 9])
  end

  it "goes on in a child that the block forks" do
    result = ruby_json(<<~RUBY)
      KEPT = []
      child = nil
      report = HeapScope.retention_test(cycles: 6) { |cycle| KEPT << Object.new; child = fork if cycle == 2 }
      exit!(report.holders.map(&:series) == [[*0..6]]) unless child
      puts JSON.generate(child: Process.wait2(child).last.success?, series: report.holders.map(&:series))
    RUBY

    expect(result).to eq(child: true, series: [[*0..6]])
  end

  it "has the inventories that a capture of their own gives" do
    setup = "$rows = Array.new(500) { 'x' * 100 }; Thread.current[:memo] = ['y' * 9000]; " \
            "HOOK = ('z' * 90_000).then { |text| -> { text } }; FIBER = Fiber.new { Fiber.yield }.tap(&:resume)"
    parts = "->(all) { [all[:dominators], all[:fibers].size, *all.values_at(:closures, :globals).map(&:first)] }"
    fresh = "HeapScope.const_get(:Inventories).for_report(HeapScope.config)"
    ours, theirs = hunted(setup, "", "cycles: 4", after: "[report.to_h, #{fresh}].map(&#{parts})")[:after]

    expect(ours).to eq(theirs).and end_with(include(name: "$rows", size_hint: 500))
  end

  it "needs no GC where it has the graph" do
    report = HeapScope.retention_test(cycles: 5, force_gc: false) { Array.new(1000) { :"name #{rand}" } }

    expect(report.verdict).to eq(:healthy)
  end

  it "is inconclusive, and says why, with too few cycles or with garbage in its counts" do
    expect(HeapScope.retention_test(cycles: 2, track_allocations: false) { nil })
      .to have_attributes(verdict: :inconclusive, limitations: [/at least 3 cycles/])
    expect(HeapScope.retention_test(within: 0, force_gc: false, holders: false) { Array.new(1000) { Object.new } })
      .to have_attributes(verdict: :inconclusive, limitations: include(/garbage/))
  end

  it "keeps its holders through save and load" do
    report = HeapScope.retention_test(cycles: 5) { leak }
    loaded = Dir.mktmpdir { |dir| HeapScope::Report.load(report.save("#{dir}/report.json")) }

    expect(loaded).to have_attributes(holders: report.holders, to_text: report.to_text)
  end

  { cycles: 0, warmup: -1, mode: :thorough, metadata: 3, force_gc: "false" }.each do |name, value|
    it "names the argument in #{name}: #{value.inspect}, before it runs the block" do
      expect { HeapScope.retention_test(name => value) { raise "ran" } }.to raise_error(ArgumentError, /\A#{name} /)
    end
  end

  it "needs a block" do
    expect { HeapScope.retention_test }.to raise_error(ArgumentError, /needs a block/)
  end
end
