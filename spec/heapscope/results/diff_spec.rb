# frozen_string_literal: true

RSpec.describe HeapScope::Diff do
  include ValueBuilders

  subject(:diff) { described_class.new(before, after) }

  let(:before) { build_snapshot({ "Order" => [5, 200], "Gone" => [3, 120], "Array" => [1, 40] }) }
  let(:after) do
    build_snapshot({ "Order" => [55, 2200], "New" => [3, 120], "Array" => [1, 8000] },
                   gc_stat: counters(1200, 550), rss_bytes: 10_004_096)
  end

  def names(rows) = rows.map { _1[:name] }

  it "takes totals from the GC's counters and the class rows" do
    expect(diff).to have_attributes(rss_delta: 4096, allocated_delta: 200, freed_delta: 150, heap_live_delta: 50,
                                    surviving_estimate: 50, retention_ratio: 0.25, heap_bytes_estimate_delta: 9960,
                                    warnings: [])
  end

  it "sorts classes into grown, freed and new" do
    expect([diff.top_growth(3), diff.growing_classes, diff.freed_classes, diff.new_classes].map { names(_1) })
      .to eq([%w[Order New Array], %w[Order New], %w[Gone], %w[New]])
    expect(diff.top_growth.first).to eq(name: "Order", before_count: 5, after_count: 55, delta_count: 50,
                                        before_bytes: 200, after_bytes: 2200, delta_bytes: 2000)
  end

  it "prefers the census when both snapshots have one" do
    first = build_snapshot(census: census(90, 900))
    same, fewer = [census(90, 900), census(80, 700)].map { build_snapshot(census: _1, gc_stat: counters(1200, 400)) }
    expect(described_class.new(first, same))
      .to have_attributes(surviving_estimate: 0, heap_live_delta: 0, heap_bytes_estimate_delta: 0, retention_ratio: 0)
    expect(described_class.new(first, fewer))
      .to have_attributes(surviving_estimate: 0, heap_live_delta: -10, heap_bytes_estimate_delta: -200)
    expect(described_class.new(before, same).surviving_estimate).to eq(200)
  end

  it "invents no change for classes that a slim snapshot cut off" do
    full = build_snapshot((1..50).to_h { ["C#{_1}", [_1, 40]] })
    slim = HeapScope::Snapshot.from_h(full.to_h(slim: true))
    expect([described_class.new(full, slim), described_class.new(slim, full)])
      .to all(have_attributes(growing_classes: [], freed_classes: [], heap_bytes_estimate_delta: 0, warnings: [/slim/]))
  end

  it "still sees a new class beside a slim snapshot that cut nothing" do
    slim = HeapScope::Snapshot.from_h(before.to_h(slim: true))
    expect(names(described_class.new(slim, after).new_classes)).to eq(["New"])
  end

  it "invents no bytes against a snapshot that counted none" do
    expect(described_class.new(build_snapshot({ "Order" => [5, 0] }), after))
      .to have_attributes(heap_bytes_estimate_delta: 0, warnings: [/no byte counts/])
  end

  it "lists the sites that changed" do
    sites = [{ "a:1" => 1, "b:2" => 4 }, { "a:1" => 6, "b:2" => 4 }].map do |counts|
      build_snapshot(allocation_sites: counts.transform_values { { count: _1, shallow_bytes: _1 * 40 } })
    end
    expect(described_class.new(*sites).allocation_deltas)
      .to match([include(site: "a:1", delta_count: 5, delta_bytes: 200)])
  end

  it "warns of another process, another mode and the wrong order" do
    other = build_snapshot(process: { pid: 8 }, mode: :deep, timestamp: Time.utc(2020))
    expect(described_class.new(before, other).warnings).to match([/processes/, /before the first/, /modes/])
  end

  it "sees native growth only when RSS outruns the heap" do
    answers = [10_004_096, 90_000_000, nil].map do |rss_bytes|
      described_class.new(build_snapshot, build_snapshot(rss_bytes:)).native_memory_mismatch?
    end
    expect(answers).to eq([false, true, false])
  end

  it "gives nil for a figure that a snapshot lacks" do
    expect(described_class.new(before, build_snapshot(gc_stat: {}, rss_bytes: nil)).to_h)
      .to include(rss_delta: nil, surviving_estimate: nil, retention_ratio: nil)
  end

  it "compares the tables whatever a file says of the parts of RSS" do
    memory = HeapScope.const_get(:Native)::Memory.read&.merge(allocator: "unheard of")
    odd = build_snapshot({ "Order" => [6, 240] }, census: census(6, 240).merge(memory:))
    expect(names(described_class.new(before, odd).growing_classes)).to eq(["Order"])
  end

  it "refuses a row that the core cannot compare" do
    expect { described_class.new(before, build_snapshot({ "Order" => [2**70, 40] })).class_deltas }
      .to raise_error(HeapScope::InvalidReportError, /out of range/)
  end

  it "takes only snapshots" do
    expect { described_class.new(before, "a.json") }.to raise_error(ArgumentError, /\Aafter must be/)
  end
end
