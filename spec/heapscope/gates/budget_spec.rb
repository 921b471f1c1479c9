# frozen_string_literal: true

RSpec.describe HeapScope::Budget do
  include ReportBuilders

  def violations(report, **limits) = described_class.new(**limits).evaluate(report)[:violations]

  {
    max_retained_objects: [2000, 1999, "Retained objects came to 2,000, over the limit of 1,999."],
    max_retained_bytes: [900, 899, "Retained bytes came to 900 bytes, over the limit of 899 bytes."],
    max_retention_ratio: [0.25, 0.2, "The retention ratio came to 25%, over the limit of 20%."],
    max_rss_growth: [4096, 0, "RSS growth came to 4,096 bytes (4 KB), over the limit of 0 bytes."],
    max_heap_live_growth: [2000, 5, "Growth in live heap slots came to 2,000, over the limit of 5."]
  }.each do |name, (enough, too_little, sentence)|
    it "passes at #{name} and fails over it" do
      report = report_retaining(2000, 900, allocated: 8000, rss: 4096)
      expect(described_class.new(name => enough).evaluate(report)).to eq(passed: true, violations: [], preset: nil)
      expect(violations(report, name => too_little)).to eq([sentence])
    end

    it "fails when #{name} could not be measured" do
      expect(violations(HeapScope::Report.new, name => enough)).to match([/could not be measured/])
    end
  end

  it "checks the ratio only above 1,000 allocations" do
    expect(violations(report_retaining(1000), max_retention_ratio: 0.1)).to be_empty
    expect(violations(report_retaining(1001), max_retention_ratio: 0.1).size).to eq(1)
  end

  it "fails on a finding at or above the threshold, and names its holder" do
    report = report_retaining(0, findings: [build_finding("HS005", :medium, holder: build_holder)])
    expect([:high, nil].flat_map { violations(report, severity_threshold: _1) }).to be_empty
    expect(%i[medium low].map { violations(report, severity_threshold: _1) }).to all(match([/HS005.*Audit.@log/]))
  end

  it "tells apart two findings of one code under one holder" do
    findings = %w[Hash String].map { build_finding("HS001", :high, holder: build_holder, subject: _1) }
    expect(violations(report_retaining(0, findings:))).to contain_exactly(/Hash in Audit.@log/, /String in Audit.@log/)
  end

  it "fails a capped run" do
    report = report_retaining(0, capped: true, limitations: ["max_objects was hit."])
    expect(violations(report, max_retained_objects: 5)).to match([/hit a cap.*max_objects/])
  end

  it "says so when it passes an inconclusive run" do
    report = report_retaining(0, inconclusive: true, limitations: ["No GC was forced."])
    expect { report.budget_result = described_class.new.evaluate(report) }.to output(/inconclusive.*No GC/).to_stderr
    expect(report.to_text).to match(/Passed\.\n +The budget passed on an inconclusive run/)
  end

  it "has the three presets" do
    expect(described_class.presets.to_h { [_1, HeapScope.budget_preset(_1.name).to_h.values] }).to eq(
      rails_request: [5000, 8_388_608, 0.15, 20_971_520, 50_000, :high, :rails_request],
      sidekiq_job: [10_000, 16_777_216, 0.2, 52_428_800, 100_000, :high, :sidekiq_job],
      ci_strict: [500, 2_097_152, 0.05, 5_242_880, 5000, :medium, :ci_strict]
    )
    expect(described_class.preset(:ci_strict)).to have_attributes(described_class::PRESETS[:ci_strict])
  end

  it "refuses a wrong limit or preset" do
    expect { described_class.new(max_rss_growth: "5MB") }.to raise_error(ArgumentError, /max_rss_growth/)
    expect { described_class.preset(:strict) }.to raise_error(ArgumentError, /:ci_strict/)
  end

  describe "on a block" do
    let(:budget) { described_class.new(max_retained_objects: 200) }

    it "passes garbage" do
      report = HeapScope.check(budget:) { 5000.times { Object.new } }
      expect(report.budget_result).to include(passed: true)
    end

    it "fails what is kept, with check_budget in the report and with check by raising" do
      stub_const("BUDGET_KEPT", [])
      work = proc { 500.times { BUDGET_KEPT << Object.new } }
      expect(HeapScope.check_budget(budget:, &work)).not_to be_passed_budget
      expect { HeapScope.check(budget:, &work) }
        .to raise_error(HeapScope::BudgetExceededError, /came to 5\d\d, over the limit of 200.*Held by BUDGET_KEPT/m)
    end

    it "needs a block" do
      expect { HeapScope.check(budget:) }.to raise_error(ArgumentError, "check needs a block")
    end
  end
end
