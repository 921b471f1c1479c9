# frozen_string_literal: true

RSpec.describe "Describing series" do
  {
    [10, 20, 30, 40, 50] => :monotonic_growth, [100, 101, 99, 100, 102] => :stable, [1, 2] => :insufficient_data,
    [10, 50, 100, 100, 101, 100] => :bounded_plateau, [10, 20, 40, 80, 160] => :exponential_like,
    [] => :insufficient_data
  }.each do |series, pattern|
    it("calls #{series} #{pattern}") { expect(HeapScope::Growth.analyze(series)).to include(pattern:) }
  end

  it "gives a series' figures" do
    expect(HeapScope::Growth.analyze([10, 20, 30, 40]))
      .to include(slope: 10, samples: [10, 20, 30, 40], min: 10, max: 40, mean: 25, recovery_after_gc: :minimal)
  end

  it "refuses what is no number" do
    expect { HeapScope::Growth.analyze([1, "2", 3]) }.to raise_error(ArgumentError, /numbers/)
  end

  {
    [100, 200, 300, 420] => :unbounded_candidate, [10, 50, 100, 100, 100] => :likely_cache, [5] => :insufficient_data,
    [10, 300, 600, 20, 10] => :recovering_collection, [100, 101, 99, 100] => :stable_or_noisy
  }.each do |sizes, kind|
    it "calls a collection of #{sizes} #{kind}" do
      expect(HeapScope::Detectors.classify_collection_growth(name: "Hash", sizes:, owner: "CACHE"))
        .to include(name: "Hash", owner: "CACHE", kind:, sizes:, min: sizes.min, max: sizes.max)
    end
  end

  it "raises HS004 only for a class of collections that keeps growing" do
    series = { "Hash" => [100, 200, 300, 400], "Array" => [10, 90, 90, 90], "Order" => [1, 2, 3, 4] }
    findings = HeapScope::Detectors.collection_findings(series.transform_values { { series: _1 } })

    expect(findings.map { [_1.code, _1.subject] }).to eq([%w[HS004 Hash]])
  end

  {
    [0, 0] => :insufficient_data, [20_000, 10] => :high_churn_low_retention, [500, 400] => :sticky,
    [20_000, 10_000] => :severe, [5000, 1000] => :normal
  }.each do |(allocated, retained), kind|
    it "calls #{retained} kept of #{allocated} #{kind}" do
      expect(HeapScope::Classification.churn_vs_leak(allocated:, retained:)).to eq(kind)
    end
  end
end
