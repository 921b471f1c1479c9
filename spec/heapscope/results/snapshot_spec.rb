# frozen_string_literal: true

RSpec.describe HeapScope::Snapshot do
  include ValueBuilders

  let(:snapshot) { build_snapshot({ "String" => [10, 400], "Array" => [2, 900] }, census: census(12, 1300)) }

  def reopened(original, **options) = described_class.load(original.save(scratch("a.json"), **options))

  it "counts a class given as itself or by name" do
    expect([snapshot.class_count(String), snapshot.class_bytes("Array"), snapshot.class_count("Order")])
      .to eq([10, 900, 0])
  end

  it "ranks classes by count or by bytes" do
    expect(snapshot.top_classes(10**12).map { _1[:name] }).to eq(%w[String Array])
    expect(snapshot.top_classes(1, by: :bytes).map { _1[:name] }).to eq(%w[Array])
    expect { snapshot.top_classes(by: :age) }.to raise_error(ArgumentError, /\Aby must be/)
  end

  it "completes rows that a caller wrote by hand" do
    expect(build_snapshot(class_stats: { "A" => { "count" => 2 } }).top_classes)
      .to eq([{ name: "A", count: 2, shallow_bytes: 0 }])
  end

  it "is of the same process only when both have the same pid" do
    others = [{ pid: 7 }, { pid: 8 }, {}].map { build_snapshot(process: _1) }
    expect(others.map { snapshot.same_process?(_1) }).to eq([true, false, false])
  end

  it "has String keys for gc_stat and class rows in to_h" do
    expect(snapshot.to_h).to include(mode: "standard", timestamp: "2026-01-02T03:04:05.250Z",
                                     gc_stat: include("count" => 3),
                                     class_stats: include("Array" => include("shallow_bytes" => 900)))
  end

  it "opens again with the same values and types" do
    sites = { "a.rb:1" => { site: "a.rb:1", count: 1, shallow_bytes: 40, classes: { "A" => 1 }, method_id: "new" } }
    original = build_snapshot({ "A" => [1, 40] }, allocation_sites: sites, census: census(1, 40), metadata: { a: 1 })
    readers = %i[id timestamp mode gc_stat rss_bytes class_stats allocation_sites metadata process census]
    expect([reopened(original), described_class.from_h(original.to_h)])
      .to all(have_attributes(readers.to_h { [_1, original.public_send(_1)] }))
  end

  it "saves a profile as a plain Hash, unless slim" do
    deep = build_snapshot(profile: Struct.new(:paths).new([1, 2]))
    expect([reopened(deep).profile, reopened(deep, slim: true).profile]).to eq([{ "paths" => [1, 2] }, nil])
  end

  it "keeps the 40 most numerous classes when slim, and says so" do
    full = build_snapshot((1..50).to_h { ["C#{_1}", [_1, 40]] })
    slim = reopened(full, slim: true)
    expect(slim.class_stats.keys).to match_array((11..50).map { "C#{_1}" })
    expect(slim).to have_attributes(metadata: { slim: true }, limitations: [/slim/])
    expect(full).to have_attributes(metadata: {}, limitations: [])
  end

  it "keeps names apart that differ only in invalid bytes" do
    expect(reopened(build_snapshot({ "A\xFE" => [1, 1], "A\xFF" => [2, 2] })).class_stats.keys)
      .to eq(['A\xFE', 'A\xFF'])
  end

  it "saves odd metadata without any object's value" do
    metadata = { nan: Float::NAN, proxy: BasicObject.new, user: Struct.new(:token).new("secret"), 3 => :a, type: Array }
    metadata[:self] = metadata
    metadata[:deep] = 500.times.reduce([]) { |inner, _| [inner] }
    expect(reopened(build_snapshot(metadata:)).metadata)
      .to include(nan: nil, proxy: "#<BasicObject>", user: "#<(anonymous)>", "3": "a", type: "Array",
                  self: "(circular)", deep: satisfy { _1.flatten == ["(too deep)"] })
  end

  %w[snapshot-0.7 snapshot-1.0].each do |name|
    it "opens #{name}.json" do
      expect(described_class.load(value_fixture(name)))
        .to have_attributes(mode: :standard, heap_live_slots: 600, timestamp: Time.utc(2026, 1, 2, 3, 4, 5.25r),
                            top_classes: [{ name: "Order", count: 1, shallow_bytes: 40, average_bytes: 40.0 }])
    end
  end

  it "says that a report is not a snapshot" do
    expect { described_class.load(value_fixture("report-1.0")) }
      .to raise_error(HeapScope::InvalidReportError, /report-1\.0\.json: this is not a snapshot/)
  end
end
