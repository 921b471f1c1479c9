# frozen_string_literal: true

RSpec.describe "An earlier release" do
  include_context "with the command line"

  def released(name) = File.join(Subprocess::ROOT, "spec/fixtures/released-1.0", name)

  # A snapshot is stamped with the version that writes it out.
  def unstamped(json) = JSON.parse(json.gsub(/"heapscope_version": ?"[\d.]+",/, ""))

  it "documented no constant, method, keyword, task or flag that is gone" do
    offered = run_command(*Subprocess::RUBY, File.join(__dir__, "fixtures/surface.rb")).check!.stdout.lines(chomp: true)
    documented = File.readlines(File.join(Subprocess::ROOT, "spec/fixtures/documented.txt"), chomp: true)
    expect(documented).to include("HeapScope.measure")
    expect(documented - offered).to be_empty
  end

  it "wrote a report, a snapshot and a baseline that open whole" do
    %w[Report Snapshot].each do |kind|
      path = released("#{kind.downcase}.json")
      expect(unstamped(HeapScope.const_get(kind).load(path).to_json)).to include(unstamped(File.binread(path)))
    end
    expect(HeapScope::Baseline.compare(released("baseline.json"), released("report.json")))
      .to include(regression: false, new_holders: [], baseline_retained_objects: be_positive)
  end

  it "wrote heaps that still show the report's leak" do
    expect(HeapScope.leaks(Dir[released("*.heap")]).then { _1.holders + _1.set_aside }.map(&:path))
      .to include(HeapScope::Report.load(released("report.json")).holders.first.path)
  end

  it "wrote traces that open" do
    %w[traces.json trace_dir].each do |name|
      expect(HeapScope::Traces.load(released(name)).endpoints.map(&:requests)).to contain_exactly(be_positive)
    end
  end
end
