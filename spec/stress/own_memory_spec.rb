# frozen_string_literal: true

RSpec.describe "heapscope's own memory" do
  before { skip "RSS is read from /proc" unless File.exist?("/proc/self/status") }

  # In the long runs, this is 2 KB a capture or 10 KB a hunt. One graph of the smallest heap is some hundreds of KB.
  let(:tolerance_kb) { 1024 }

  # How far RSS rose from the end of the first half of the runs to the end of the second. Each end is the lowest of
  # five readings, because the allocator gives memory back in steps.
  def growth_kb(runs, work)
    ruby_json(<<~RUBY, timeout: 600)
      KEPT = []
      readings = Array.new(50) do
        #{runs / 50}.times { #{work} }
        GC.start
        File.read("/proc/self/status")[/^VmRSS:\\s*(\\d+)/, 1].to_i
      end
      first, second = readings.each_slice(25).map { |half| half.last(5).min }
      puts second - first
    RUBY
  end

  { 200 => [], 1000 => [:release] }.each do |runs, tags|
    it "is flat over #{runs} captures", *tags do
      expect(growth_kb(runs, "HeapScope::Heap.capture.top_retainers")).to be < tolerance_kb
    end
  end

  { 50 => [], 200 => [:release] }.each do |runs, tags|
    it "is flat over #{runs} leak hunts that each find a leak", *tags do
      hunt = "HeapScope.retention_test(cycles: 4) { 200.times { KEPT << Object.new } }"

      expect(growth_kb(runs, "#{hunt}.holders.fetch(0); KEPT.clear")).to be < tolerance_kb
    end
  end

  it "would be seen to grow if each of 1,000 captures lost 4 KB" do
    expect(growth_kb(1000, "KEPT << 'x' * 4096")).to be > tolerance_kb
  end
end
