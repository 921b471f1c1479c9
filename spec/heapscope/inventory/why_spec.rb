# frozen_string_literal: true

require "spec_helper"

RSpec.describe "HeapScope.why" do
  it "gives the steps from the best-named root", :vm do
    item = Object.new
    stub_const("Basket", Struct.new(:items))
    stub_const("BASKETS", { one: Basket.new([item]) })
    path = HeapScope.why(item)

    expect(path).to have_attributes(confidence: :high, to_s: "BASKETS[*].items[*] (Object)")
    expect(path.nodes.map { |node| node[:class] }).to eq %w[Hash Basket Array Object]
    expect(path.nodes.map { |node| node[:object_id] }.uniq.size).to eq 4
  end

  it "calls no method on the object" do
    stub_const("Proxy", Class.new(BasicObject))
    stub_const("PROXIES", [Proxy.new])

    expect(HeapScope.why(PROXIES.first).to_s).to eq "PROXIES[*] (Proxy)"
  end

  it "does not answer with its own argument" do
    path = HeapScope.why(Object.new)

    expect(path).to have_attributes(nodes: [], confidence: :low, note: /caller's stack/, to_s: path.note)
  end

  it "says when the way leads through the caller's stack" do
    list = [Object.new]

    expect(HeapScope.why(list.first)).to have_attributes(confidence: :low, note: /caller's stack/)
  end

  it "names another thread's local variable" do
    text = ruby_json(<<~RUBY)
      def hold(queue, list = [Object.new]) = (queue << list.first) && sleep
      queue = Queue.new
      Thread.new { hold(queue) }.name = "worker"
      puts JSON.generate(HeapScope.why(queue.pop).to_s)
    RUBY

    expect(text).to eq 'Thread "worker".<stack>.list[*] (Object)'
  end

  it "explains that nothing retains an immediate value" do
    expect([1, nil, true, :+, 1.5].map { |value| HeapScope.why(value) })
      .to all have_attributes(nodes: [], confidence: :low, note: /immediate value/)
  end

  it "explains that heapscope's own objects are in no graph" do
    expect(HeapScope.why(HeapScope.config)).to have_attributes(nodes: [], note: /belongs to heapscope/)
  end

  it "keeps a name with control characters on one line" do
    stub_const("HOLDER", Struct.new(:"two\nlines").new(item = Object.new))

    expect(HeapScope.why(item).to_s).to end_with '.two\nlines (Object)'
  end

  it "refuses in :production_safe mode" do
    HeapScope.config.mode = :production_safe

    expect { HeapScope.why(ARGV) }.to raise_error(HeapScope::CapabilityError, /why.*production_safe/)
  end
end
