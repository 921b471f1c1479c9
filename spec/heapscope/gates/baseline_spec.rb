# frozen_string_literal: true

RSpec.describe HeapScope::Baseline do
  include ReportBuilders

  def compare(before, after, **options)
    described_class.compare(described_class.create(before, scratch("baseline.json")), after, **options)
  end

  { [0, 3] => false, [0, 99] => false, [0, 100] => true, [0, 5000] => true, [1000, 1500] => false,
    [1000, 1501] => true, [5000, 0] => false }.each do |(before, after), regression|
    it "finds #{regression ? "a" : "no"} regression from #{before} objects to #{after}" do
      expect(compare(report_retaining(before), report_retaining(after)))
        .to include(regression:, result: regression ? "REGRESSION" : "OK", baseline_retained_objects: before,
                    current_retained_objects: after)
    end
  end

  it "finds a rise in bytes alone, in saved reports" do
    paths = [100_000, 300_000].map { |bytes| report_retaining(2, bytes).save(scratch("#{bytes}.json")) }
    expect(compare(*paths)).to include(bytes_change_ratio: 2.0, object_change_ratio: 0.0,
                                       findings: [have_attributes(code: "HS008", severity: :high)])
    expect(compare(*paths, threshold: 2)).to include(regression: false, findings: [])
  end

  it "compares leak hunts by steady growth, whatever their warm-up and length" do
    expect(compare(hunt_with({ "A" => 50 }, cycles: 4), hunt_with({ "A" => 50 }, cycles: 20, warm_up: 40_000)))
      .to include(regression: false, basis: :steady_growth, baseline_retained_objects: 1000, new_holders: [])
  end

  it "counts a long run's cycles, and not its samples" do
    expect(compare(hunt_with({}), hunt_with({ "Slow" => 1 }, cycles: 5000, samples: 12)))
      .to include(regression: true, current_retained_objects: 5000)
  end

  it "does not magnify the rough rate of a short baseline" do
    long = [2, 50].map { |rate| hunt_with({ "A" => rate }, cycles: 50_000, samples: 20) }

    expect(long.map { compare(hunt_with({ "A" => 1 }), _1)[:regression] }).to eq([false, true])
  end

  it "compares the totals of leaks that have no holders by their rates" do
    leak = lambda do |rate, cycles|
      report_retaining(rate * cycles, retention: { samples: 9 }, metadata: { cycles: },
                                      findings: [HeapScope::Finding.new(code: "HS001", severity: :high)])
    end

    expect([leak[10, 9000], leak[30, 200]].map { compare(leak[10, 1000], _1)[:regression] }).to eq([false, true])
  end

  it "names the new and the faster holders" do
    result = compare(hunt_with({ "Same" => 5, "Faster" => 10 }, warm_up: 40_000),
                     hunt_with({ "New" => 90, "Faster" => 40, "Same" => 5 }))
    expect(result).to include(regression: true, new_holders: ["New"])
    expect(result[:findings].first).to have_attributes(
      subject: "New", facts: [/1,080 objects/, /\ANew is not in the baseline/, /\AFaster grows faster.*up from 400 B/]
    )
  end

  it "finds a slow new or faster holder beside a large known one, but not a renamed one or one under the floor" do
    known = hunt_with({ "Large" => 5000, "Small" => 10 })
    results = [{ "Large" => 5000, "Small" => 10, "New" => 20 }, { "Large" => 5000, "Small" => 30 },
               { "Renamed" => 5000, "Small" => 10 }, { "Large" => 5100, "Small" => 10, "New" => 2 }].map do |rates|
      compare(known, hunt_with(rates))[:findings].map(&:subject)
    end
    expect(results).to eq([["New"], ["Small"], [], []])
  end

  it "tells a real leak from a real warm-up" do
    stub_const("BASELINE_KEPT", [])
    clean = HeapScope.retention_test(cycles: 5) { nil }
    warming = HeapScope.retention_test(cycles: 5) do
      3000.times { BASELINE_KEPT << Object.new } if BASELINE_KEPT.empty?
    end
    leaking = HeapScope.retention_test(cycles: 5) { 300.times { BASELINE_KEPT << Object.new } }
    expect(compare(clean, warming)).to include(regression: false)
    expect(compare(clean, leaking)).to include(regression: true, new_holders: ["BASELINE_KEPT"])
  end

  it "reads the baselines that 0.7 and 1.0 saved" do
    expect(described_class.compare(report_fixture("baseline-0.7.json"), report_retaining(900, 500_000)))
      .to include(regression: false, baseline_retained_objects: 800, baseline_retained_bytes: nil)
    expect(described_class.compare(report_fixture("baseline-1.0.json"), hunt_with({ "Audit.@log" => 100 })))
      .to include(regression: true, baseline_retained_objects: 160, new_holders: [])
  end

  it "knows the holders of a baseline that 1.0 saved by their better names, and still finds a new one", :frameworks do
    check = lambda do |env|
      rake("heapscope:check", "BASELINE=baseline.json", chdir: File.join(__dir__, "fixtures/renamed"), env:)
    end
    expect(check.call({})).to exit_with(0).and have_attributes(stdout: include("Note.scopes", "Importer.ancestors"))
    expect(check.call({ "LEAK" => "1" }).stdout.scan(/New leak +(.*)/)).to eq([["FRESH"]])
  end

  it "refuses figures that are incomplete or absent" do
    capped = report_retaining(0, capped: true).save(scratch("capped.json"))
    expect { compare(report_retaining(0), capped) }.to raise_error(HeapScope::InvalidReportError, /capped.json.*a cap/)
    expect { compare(HeapScope::Report.new, capped) }.to raise_error(HeapScope::InvalidReportError, /no figures/)
  end

  it "names a wrong file and the cause" do
    stamp = '"schema_version":1,"heapscope_version":"1","kind":"baseline"'
    { "{#{stamp}}" => "retained_objects_estimate is missing", "{#{stamp}" => "cut off",
      build_snapshot.to_json => "a snapshot, not a baseline" }.each do |text, cause|
      expect { described_class.compare(scratch_file("b.json", text), report_retaining(0)) }
        .to raise_error(HeapScope::InvalidReportError, /b\.json: .*#{cause}/)
    end
  end
end
