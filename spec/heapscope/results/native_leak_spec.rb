# frozen_string_literal: true

RSpec.describe "A report with leaks outside the heap" do
  include ReportBuilders

  let(:parts) do
    { ruby_objects: 4000, ruby_free_slots: 0, native: 900, allocator_free: 0, jit: 0, stacks: 0, files: 100, other: 0 }
  end
  let(:leak) do
    { library: "libxml2", site: "app/feed.rb:7", allocated_in: "nokogiri.rb:3", other_sites: ["app/map.rb:2"],
      series: [0, 9000, 18_000], fingerprint: "beef", bytes_per_cycle: 9000.0 }
  end
  let(:document) do
    loose = { "HS010" => "libxml2", "HS012" => "Open pipes" }.map { build_finding(_1, :medium, subject: _2) }
    holders = Array.new(12) { build_holder(path: "H#{_1}", fingerprint: "f#{_1}", native_bytes_per_cycle: 12.0 - _1) }
    report = HeapScope::Report.new(findings: loose + holders.map { build_finding(holder: _1) },
                                   metadata: { cycles: 2 }, summary: { memory_parts: [parts] * 3 })
    JSON.parse(JSON.generate(report.to_h.merge(native_leaks: [leak])))
  end
  let(:report) { HeapScope::Report.from_h(document) }

  def rendered(report)
    page = File.read(report.save_html(scratch("report.html")), encoding: "UTF-8")
    [report.to_text, report.to_json, HeapScope.scorecard(report), page].join
  end

  it "keeps them through a save and a load" do
    loaded = HeapScope::Report.load(report.save(scratch("report.json")))

    expect(loaded.native_leaks).to eq(report.native_leaks).and match(
      [be_frozen.and(have_attributes(to_h: leak, **leak.except(:allocated_in, :other_sites)))]
    )
    expect(loaded.native_leaks | report.native_leaks).to match([have_attributes(inspect: /libxml2 \+8.8 KB a cycle/)])
    expect(loaded.holders.first.native_bytes_per_cycle).to eq(12)
  end

  it "counts them as leaks, and shows a large one in full before many smaller holders" do
    expect(report.to_text).to match(/\A14 leaks found.*Holders +libxml2 +\+8.8 KB a cycle\n +H0 .*^ +Open pipes$/m)
      .and match(%r{^libxml2  \(native memory\).*Allocated +app/feed.rb:7, in nokogiri.rb:3\n +app/map.rb:2\n.*^H0 }m)
  end

  it "names them in Markdown, the table of findings and the scorecard" do
    expect([report.to_markdown, report.findings_table]).to all(include("libxml2", "Open pipes"))
    expect(HeapScope.scorecard(report).to_text).to match(/Off heap +libxml2, Open pipes$/)
  end

  it "names the place of a wrong field" do
    document["native_leaks"][0]["bytes_per_cycle"] = "fast"

    expect { report }.to raise_error(HeapScope::InvalidReportError, /native_leaks\[0\].bytes_per_cycle must be a/)
  end

  [nil, "\e\xFF", -1, 0.5, 10**400, false, [nil], [], {}].each do |value|
    it "is refused, or renders, with #{value.inspect[0, 12]} in any of their fields" do
      document.merge!("holders" => [], "findings" => document["findings"].first(2))
      fields = [document["native_leaks"][0], document["summary"]["memory_parts"][0]].flat_map { [_1].product(_1.keys) }
      places = [[document, "native_leaks"], [document["summary"], "memory_parts"], *fields]
      outcomes = places.map do |node, key|
        original = node[key]
        node[key] = value
        rendered(HeapScope::Report.from_h(document))
      rescue HeapScope::InvalidReportError
        :refused
      ensure
        node[key] = original
      end

      expect(outcomes.uniq).to include(:refused).and all(eq(:refused).or(match(/\A[^\e]+\z/)))
    end
  end
end
