# frozen_string_literal: true

require "shellwords"

RSpec.describe "advice on a report" do
  include ReportBuilders

  describe HeapScope::Suggest do
    let(:findings) { [build_finding("HS009", :low), build_finding(suggestions: ["Bound it.", "Or ignore it."])] }
    let(:report) { report_retaining(500, name: "RSpec::Core::Example", findings:) }

    it "puts the most important step first" do
      expect(report.next_steps.map { _1[:code] }).to eq(%w[HS004 HS009])
      expect(HeapScope.next_steps(report, limit: 1)).to eq(
        [{ priority: 118, code: "HS004", severity: :high, action: "Bound it.", suggestions: findings.last.suggestions }]
      )
    end

    it "offers to ignore tools, and never the application" do
      expect(HeapScope.suggest_ignores(report)).to eq(["^RSpec::"])
      expect(HeapScope.suggest_ignores(report_retaining(500))).to be_empty
    end

    it "prints steps, and patterns that load as config" do
      text = described_class.report_text(report)
      expect(text).to include("1. HS004 (high): Bound it.")
      expect(HeapScope.load_config!(scratch_file("c.yml",
                                                 text[/^  ignore_patterns.*/m]))).to be_ignore_class("RSpec::A")
      expect(described_class.report_text(HeapScope::Report.new(inconclusive: true))).to include("inconclusive")
    end
  end

  describe HeapScope::Catalog do
    it "finds a code however it is written" do
      expect(["2", 2, " hs2", :HS002].map { described_class.normalize_code(_1) }).to all(eq("HS002"))
      expect(%w[2 high_retention_ratio].map { described_class.lookup(_1) }).to all(include(id: "HS002"))
      expect(described_class.explain(2)).to include("HS002", "20%")
    end

    it "knows no other code" do
      expect(described_class.lookup("HS999")).to be_nil
      expect { described_class.explain("HS999") }.to raise_error(ArgumentError, /HS001 to HS013, got "HS999"/)
    end

    it "lists every code, as the manual does" do
      manual = File.read(File.expand_path("../../../docs/finding-a-leak.md", __dir__), encoding: "UTF-8")
      expect(described_class.to_text.scan(/HS\d+/)).to eq(("HS001".."HS013").to_a)
      expect(manual.scan(/^\| (HS\d+) \| `(\w+)` \| (\w+) \| (\d+) \|/))
        .to eq(HeapScope.codes.map { _1.values_at(:id, :name, :default_severity, :priority).map(&:to_s) })
    end
  end

  describe HeapScope::Reproduction do
    it "keeps a script's name as one word" do
      expect(Shellwords.split(described_class.command(script: "my app; $(x).rb", mode: :deep)))
        .to eq(["HEAPSCOPE_MODE=deep", "bundle", "exec", "ruby", "my app; $(x).rb"])
    end

    it "attaches a command that is saved with the report" do
      report = described_class.attach!(HeapScope::Report.new, command: "rake import")
      expect(HeapScope::Report.load(report.save(scratch("r.json"))).reproduction)
        .to match(command: "rake import", captured_at: /Z\z/)
    end
  end

  describe HeapScope::Extrapolation do
    it "scales to a rate" do
      expect(described_class.retention_per_hour(retained_bytes: 5, elapsed_seconds: 2))
        .to match(bytes_per_second: 2.5, bytes_per_hour: 9000, label: "extrapolation", caveat: /not a prediction/)
      expect(described_class.objects_per_run(retained_objects: 5, runs: 2))
        .to eq(retained_objects_per_run: 2.5, label: "per-run retention")
    end

    it "gives nil without a positive divisor" do
      [nil, 0, -1].each do |divisor|
        expect(described_class.retention_per_hour(retained_bytes: 5, elapsed_seconds: divisor)).to be_nil
        expect(described_class.objects_per_run(retained_objects: 5, runs: divisor)).to be_nil
      end
    end
  end

  it "says what the gem is" do
    expect(HeapScope.about).to start_with("HeapScope #{HeapScope::VERSION}\n")
  end
end
