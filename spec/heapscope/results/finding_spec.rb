# frozen_string_literal: true

RSpec.describe HeapScope::Finding do
  include ValueBuilders

  it "has thirteen codes, each with its priority" do
    expect(HeapScope::Findings::CODE_PRIORITY.values).to eq([15, 20, 18, 18, 12, 12, 14, 17, 4, 10, 6, 11, 19])
    expect(HeapScope::Diagnostics::CODES["HS002"])
      .to include(id: "HS002", name: "high_retention_ratio", default_severity: :high)
  end

  it "drops nil values from to_h and refers to its holder by fingerprint" do
    expect(build_finding("HS004", "medium", title: "Grows", holder: build_holder).to_h)
      .to eq(code: "HS004", name: "unbounded_collection", severity: "medium", title: "Grows", priority: 68,
             facts: [], derived: [], evidence: [], suggestions: [], holder: "f00d")
  end

  it "allows a code of the caller's own, but no unknown severity" do
    expect(build_finding("APP1", :low)).to have_attributes(priority: 11, name: nil, title: "APP1")
    expect { build_finding("HS001", :dire) }.to raise_error(ArgumentError, /\Aseverity must be/)
  end

  it "ranks by score, code and subject, keeping the best of each code and subject" do
    ranked = [["HS003", :high, "z"], ["HS004", :high, "a"], ["HS004", :high, "b"], ["HS001", :medium, nil]]
    list = [["HS004", :low, "a"], *ranked.reverse].map { |code, level, subject| build_finding(code, level, subject:) }
    expect(HeapScope::Findings.rank_and_dedupe(list).map { [_1.code, _1.severity, _1.subject] }).to eq(ranked)
  end
end
