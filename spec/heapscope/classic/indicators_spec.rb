# frozen_string_literal: true

RSpec.describe "the indicators" do
  describe HeapScope::Fragmentation do
    def assess(rss_bytes, pages)
      gc_stat = { heap_allocated_pages: pages, heap_live_slots: 3, heap_free_slots: 1 }
      measured = { gc_stat:, rss_bytes:, class_stats: { "String" => { count: 3, shallow_bytes: 1000 } } }
      described_class.assess(HeapScope::Snapshot.new(id: "a", timestamp: Time.now, mode: :standard, **measured))
    end

    { [nil, 101] => :unknown, [2500, 101] => :normal, [2501, 101] => :elevated_rss_vs_heap,
      [4001, 100] => :elevated_rss_vs_heap, [4001, 101] => :potential_fragmentation }.each do |(rss, pages), status|
      it "is #{status} with an RSS of #{rss.inspect} for 1,000 bytes in #{pages} pages" do
        expect(assess(rss, pages)).to include(status:, heap_bytes_estimate: 1000, free_slot_ratio: 0.25,
                                              note: /not confirmed/)
      end
    end

    it "counts a large String's bytes as the heap's" do
      text = "x" * 30_000_000
      expect(described_class.assess(HeapScope.snapshot)[:heap_bytes_estimate]).to be > text.bytesize
    end
  end

  describe HeapScope::Aging do
    subject(:aging) { described_class.new }

    it "puts classes in buckets by last over first" do
      aging.push_counts(cycle: 0, counts: { "A" => 100, "B" => 100, "C" => 100, "D" => 100 })
      expect(aging.classify("A")).to include(bucket: :unknown, series: [100])
      aging.push_counts(cycle: 1, counts: { "A" => 19, "B" => 20, "C" => 70 }, generation_hint: 4)
      expect(aging.report.map { |row| row.values_at(:class, :bucket, :survived_ratio) })
        .to eq([["C", :long_lived, 0.7], ["B", :middle_aged, 0.2], ["A", :young, 0.19], ["D", :young, 0.0]])
      expect(aging.report(top: 1).size).to eq(1)
    end

    it "samples the process" do
      stub_const("Aged", Class.new)
      kept = []
      2.times do |cycle|
        kept.concat(Array.new(5) { Aged.new })
        aging.sample!(cycle:)
      end
      expect(aging.classify(Aged)).to include(series: [5, kept.size], bucket: :long_lived)
    end
  end

  describe HeapScope::GCTracker do
    it "counts the GCs between its first and last marks" do
      tracker = described_class.new
      expect(tracker.correlation).to include(points: [], major_gc_delta: nil)
      tracker.mark(:before)
      2.times { GC.start }
      tracker.mark(:after)
      expect(tracker.correlation)
        .to include(points: [include(label: :before), include(label: :after)], major_gc_delta: be >= 2,
                    minor_gc_delta: Integer, live_slots_delta: Integer, rss_delta: Integer)
    end
  end
end
