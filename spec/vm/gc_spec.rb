# frozen_string_literal: true

RSpec.describe "Reading the heap, and the GC" do
  describe "in this process", :vm do
    around do |example|
      disabled = GC.enable
      example.run
    ensure
      disabled ? GC.disable : GC.enable
    end

    it "leaves an enabled GC enabled" do
      HeapScope::Heap.capture
      expect(GC.disable).to be(false)
    end

    it "leaves a disabled GC disabled, and runs none" do
      GC.disable
      expect { [HeapScope::Heap.capture, HeapScope.snapshot] }.not_to change(GC, :count)
      expect(GC.enable).to be(true)
    end

    it "names a fiber local" do
      Thread.current[:gc_spec] = Object.new
      expect(HeapScope.why(Thread.current[:gc_spec]).to_s).to start_with("Thread.main[:gc_spec]")
    ensure
      Thread.current[:gc_spec] = nil
    end
  end

  it "gives the same paths after compaction", if: GC.respond_to?(:compact) do
    before, after = ruby_json(<<~RUBY)
      class Held; end
      def capture(kept) = -> {}
      BOX = Array.new(500) { Array.new(20) { Object.new } && Struct.new(:block).new(capture(Held.new)) }
      paths = -> { HeapScope::Heap.capture.paths_to("Held").map { [_1.path, _1.count] } }
      before = paths.call
      GC.auto_compact = true
      GC.compact
      puts JSON.generate([before, paths.call])
    RUBY
    expect([before, after]).to all(eq([["BOX[*].block.binding.kept", 500]]))
  end

  it "finds the given objects when the collection that it finishes moves them", if: GC.respond_to?(:compact) do
    counts = ruby_json(<<~RUBY)
      Item = Struct.new(:text)
      GC.auto_compact = true
      dominators = HeapScope::Dominators.new.tap { _1.top_retainers([Item.new]) }
      counts = Array.new(3) do
        items = Array.new(60_000) { Item.new("x" * 100) }.each_slice(30).map(&:first)
        GC.start(immediate_mark: false, immediate_sweep: false)
        dominators.top_retainers(items, limit: items.size).count { _1.class_name == "Item" }
      end
      puts JSON.generate(counts)
    RUBY
    expect(counts).to all(eq(2000))
  end

  it "captures beside threads that switch fibers and collect garbage" do
    counts = ruby_json(<<~RUBY)
      class Held; end
      BOX = Array.new(100) { Held.new }
      2.times do
        Thread.new { loop { Fiber.new { Thread.current[:text] = "x" * 99; Fiber.yield }.resume; GC.start(immediate_sweep: false); Thread.pass } }
      end
      puts JSON.generate(Array.new(10) { Thread.pass; HeapScope::Heap.capture.paths_to("Held").sum(&:count) })
    RUBY
    expect(counts).to eq([100] * 10)
  end

  it "refuses beside another Ractor, and leaves the GC on" do
    found = ruby_json(<<~RUBY)
      Ractor.new { Ractor.receive }
      message = begin
        HeapScope::Heap.capture
      rescue HeapScope::CapabilityError => e
        e.message
      end
      puts JSON.generate(message:, disabled: GC.disable)
    RUBY
    expect(found).to match(message: /2 Ractors are running/, disabled: false)
  end
end
