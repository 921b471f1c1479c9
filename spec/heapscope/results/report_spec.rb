# frozen_string_literal: true

RSpec.describe HeapScope::Report do
  include ValueBuilders

  {
    [nil, {}] => [:healthy, true], [:low, {}] => [:healthy, true], [:medium, {}] => [:leaking, false],
    [:high, { inconclusive: true }] => [:leaking, false], [nil, { inconclusive: true }] => [:inconclusive, false],
    [:low, { capped: true }] => [:inconclusive, false]
  }.each do |(severity, flags), (verdict, healthy)|
    it "is #{verdict} with #{severity || "no"} finding and #{flags}" do
      report = described_class.new(findings: [severity].compact.map { build_finding("HS001", _1) }, **flags)
      expect(report).to have_attributes(verdict:, healthy?: healthy, summary: include(verdict:, healthy:))
    end
  end

  it "fills the summary where it is not given" do
    report = described_class.new(diff: build_full_report.diff, findings: [build_finding], summary: { rss_delta: 1 })
    expect(report.summary).to include(rss_delta: 1, heap_live_delta: 8, retention_ratio: 0.8, finding_codes: ["HS004"])
  end

  it "gives what a class retained, and never less than nothing" do
    stub_const("Order", Class.new)
    report = build_full_report
    reversed = described_class.new(before: report.after, after: report.before)
    expect([report, reversed, described_class.new].map do
             [_1.retained_count_for(Order), _1.retained_bytes_for("Order")]
           end)
      .to eq([[8, 320], [0, 0], [0, 0]])
  end

  it "passes its budget unless one failed" do
    results = [nil, { passed: true }, { passed: false }]
    expect(results.map { described_class.new(budget_result: _1).passed_budget? }).to eq([true, true, false])
  end

  it "names an unknown or wrong attribute" do
    expect { described_class.new(finding: []) }.to raise_error(ArgumentError, /:finding/)
    expect { described_class.new(holders: [{}]) }.to raise_error(ArgumentError, /\Aholders\[0\] must be/)
  end

  it "opens again whole" do
    report = build_full_report
    copy = described_class.load(report.save(scratch("report.json")))
    expect(copy).to have_attributes(to_h: report.to_h, to_text: report.to_text, holders: report.holders)
    expect(copy.findings.first.holder).to be(copy.holders.first)
  end

  it "saves a holder that only a finding mentions" do
    report = described_class.new(findings: [build_finding(holder: build_holder)])
    expect(described_class.from_h(report.to_h).holders).to eq([build_holder])
  end

  it "opens a report saved by 1.0" do
    expect(described_class.load(value_fixture("report-1.0")))
      .to have_attributes(build_full_report.to_h.slice(:summary, :suspects, :budget_result, :thread_locals, :capped))
      .and have_attributes(holders: [build_holder], set_aside: [have_attributes(reason: /test adapter/)])
  end

  it "opens a report saved by 0.7" do
    report = described_class.load(value_fixture("report-0.7"))
    expect(report).to have_attributes(heapscope_version: "0.7.0", verdict: :leaking, holders: [],
                                      diff: have_attributes(surviving_estimate: 300),
                                      suspects: [include(severity: :high, classification: :sticky)])
    expect(report.retention.dig(:persistent, 0, :trend, :pattern)).to eq(:monotonic_growth)
  end

  it "says what another kind of file is" do
    stamp = { schema_version: 1, heapscope_version: "0.7.0" }
    {
      value_fixture("snapshot-0.7") => /is a snapshot/, scratch_file("a", JSON.generate(stamp)) => /not a report/,
      scratch_file("b", JSON.generate({ kind: "baseline", summary: {}, **stamp })) => /is a baseline/
    }.each do |path, message|
      expect { described_class.load(path) }.to raise_error(HeapScope::InvalidReportError, message)
    end
  end

  it "names the place of a wrong field" do
    document = JSON.parse(build_full_report.to_json)
    document["after"]["class_stats"]["Order"]["count"] = "9"
    path = scratch_file("a.json", JSON.generate(document))
    expect { described_class.load(path) }.to raise_error(
      HeapScope::InvalidReportError, %(#{path}: after.class_stats["Order"].count must be a whole number, not text)
    )
  end

  # Yields once for each field, at any depth, with that field replaced.
  def each_replacement(node, value, &)
    (node.is_a?(Hash) ? node.keys : node.each_index.to_a).each do |key|
      original = node[key]
      node[key] = value
      yield
      node[key] = original
      each_replacement(original, value, &) if original in Hash | Array
    end
  end

  %w[report-0.7 report-1.0].product([nil, "\e\xFF", -1, 0.5, 10**400, false, [nil], {}]).each do |name, value|
    it "refuses, or renders and saves, #{name} with #{value.inspect[0, 12]} in any field" do
      document = JSON.parse(File.read(value_fixture(name), encoding: "UTF-8"))
      outcomes = []
      each_replacement(document, value) do
        report = described_class.from_h(document)
        outcomes << [report.to_text.match?(/\A[\P{Cc}\n]+\z/), JSON.parse(report.to_json).key?("summary")]
      rescue HeapScope::InvalidReportError
        outcomes << :refused
      end
      expect(outcomes.uniq).to contain_exactly(:refused, [true, true])
    end
  end

  it "gives the same JSON under ActiveSupport, alone or inside a Hash", :frameworks do
    script = <<~RUBY
      report = HeapScope::Report.load(ARGV[0])
      plain = JSON.parse(report.to_json)
      require "active_support"
      require "active_support/json"
      require "active_support/core_ext/object/json"
      print [report.to_json, JSON.generate([report])[1..-2], { a: report }.to_json[5..-2]].map { JSON.parse(_1) == plain }
    RUBY
    result = run_ruby(%(require "json"; #{script}), value_fixture("report-1.0")).check!
    expect(result.stdout).to eq("[true, true, true]")
  end
end
