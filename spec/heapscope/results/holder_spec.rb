# frozen_string_literal: true

RSpec.describe HeapScope::Holder do
  include ValueBuilders

  it "reads by method and by key, and drops unknown keys" do
    holder = build_holder(colour: "red")
    expect([holder.path, holder[:path], holder["path"], holder.heaviest_path]).to all(eq("Audit.@log"))
    expect(holder.to_h.keys).not_to include(:colour, :reason)
  end

  it "cannot be changed, through its readers or through what it was given" do
    paths = [+"A"]
    holder = build_holder(other_paths: paths)
    paths.first << "B"
    expect(holder.other_paths).to eq(["A"])
    expect { holder.allocation_sites.first[:classes]["X"] = 1 }.to raise_error(FrozenError)
  end

  it "is equal after a trip through JSON, with class names still Strings" do
    copy = described_class.from_h(JSON.parse(build_holder.to_json))
    expect(copy).to eq(build_holder)
    expect(copy.allocation_sites.first[:classes]).to eq("String" => 3)
  end

  it "names a wrong attribute" do
    expect { build_holder(series: ["1"]) }.to raise_error(ArgumentError, "series[0] must be a number, not text")
    expect { described_class.from_h({}) }.to raise_error(HeapScope::InvalidReportError, "holder.path is missing")
  end
end
