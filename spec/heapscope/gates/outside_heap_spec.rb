# frozen_string_literal: true

RSpec.describe "A baseline and leaks outside the heap", :glibc do
  include ReportBuilders

  let(:leaks) { { "LOSE" => "100000", "OPEN" => "1" } }

  def run(name, env = {})
    rake("heapscope:#{name}", "TASK=work", "BASELINE=#{scratch("baseline.json")}", "OUTPUT=#{scratch("run.json")}",
         chdir: File.join(__dir__, "fixtures/outside_heap"), env: { "EXTENSION" => LeakyExtension.path, **env })
  end

  def compared = HeapScope::Baseline.compare(scratch("baseline.json"), scratch("run.json"))

  it "fails the check on a new one of each kind, unless the baseline is from before they could be listed" do
    run(:baseline).check!
    result = run(:check, leaks)

    expect(result).to exit_with(1)
    expect(result.stdout.scan(/New leak +(.*)/).flatten).to eq(["leaky", "Open files"])
    expect(compared[:findings].first.facts)
      .to include(/\Aleaky is not in the baseline: \d+ KB a cycle/, "Open files: this leak is not in the baseline.")

    older = JSON.parse(File.read(scratch("baseline.json"))).except("has_native", "sizes")
    scratch_file("baseline.json", JSON.generate(older))
    expect(compared).to include(regression: false, new_leaks: [])
  end

  it "accepts those that it lists, until the native one grows faster" do
    expect(run(:baseline, leaks)).to exit_with(0).and have_attributes(stdout: /with 2 known leaks/)
    expect(run(:check, leaks)).to exit_with(0)
    expect(run(:check, leaks.merge("LOSE" => "300000"))).to exit_with(1)
    expect(compared[:findings].first.facts).to include(/\Aleaky grows faster/)
  end

  it "lists no leak for what the JIT allocates as it warms up", :yjit do
    expect(run(:baseline, "RUBYOPT" => "--yjit")).to exit_with(0).and have_attributes(stdout: /with 0 known leaks/)
  end

  it "does not hold a holder's native bytes against a baseline that 1.0 saved" do
    holder = HeapScope::Holder.new(path: "DOCUMENTS", native_bytes_per_cycle: 5_000_000)
    report = report_retaining(0, findings: [build_finding("HS010", :medium, holder:)], retention: { samples: 9 },
                                 summary: { paths_checked: 9 })
    empty = JSON.parse(File.read(HeapScope::Baseline.create(hunt_with({}), scratch("new.json"))))
    results = [empty, empty.except("has_native")].map do |baseline|
      path = scratch_file("baseline.json", JSON.generate(baseline.merge(task: { settings: {}, leaks: {} })))
      HeapScope::Baseline.compare(path, report).slice(:regression, :new_leaks)
    end

    expect(results).to eq([{ regression: true, new_leaks: ["DOCUMENTS"] }, { regression: false, new_leaks: [] }])
  end
end
