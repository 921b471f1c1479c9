# frozen_string_literal: true

require "objspace"

RSpec.describe HeapScope::Dominators do
  subject(:dominators) { described_class.new }

  def bytes(*objects) = objects.sum { |object| ObjectSpace.memsize_of(object) }

  it "ranks objects that only the argument holds, and gives what two share to neither" do
    shared = "s" * 1_000_000
    owners = [[shared, "a" * 1000], [shared, "b" * 5000], 1]
    expect(dominators.top_retainers(owners).map { |row| [row.class_name, row.approx_retained, row.objects] })
      .to eq(owners.values_at(1, 0).map { |owner| ["Array", bytes(owner, owner.last), 2] })
  end

  it "counts a listed object in the listed object that owns it, and lists each once" do
    child = ["x" * 1000]
    expect(dominators.top_retainers([child, [child], child]).map(&:objects)).to eq([3, 2])
    expect(dominators.top_retainers([child, [child]], limit: 1).map(&:objects)).to eq([3])
  end

  it "runs none of the objects' code" do
    hostile = Class.new(BasicObject) { %i[== equal? ! instance_eval].each { |name| undef_method(name) } }.new
    expect(dominators.top_retainers([hostile]).size).to eq(1)
  end

  describe "thread locals" do
    let(:result) do
      ruby_json(<<~RUBY)
        CONFIG = ["c" * 2_000_000]
        worker = Thread.new do
          Thread.current.name = "worker"
          Thread.current[:cache] = { rows: Array.new(9) { { body: "x" * 1_000_000 } } }
          Thread.current[:config] = CONFIG
          Thread.current[:light] = "x" * 400_000
          Thread.current[:count] = 3
          Thread.current.thread_variable_set(:cache, [])
          sleep
        end
        Thread.pass until worker.stop?
        analysis = HeapScope::Detectors.analyze_thread_locals
        puts JSON.generate(top: HeapScope::Dominators.new.from_thread_locals(limit: 2).map(&:to_h),
                           inventory: HeapScope::Graph.new.thread_local_inventory, analyzed: analysis[:inventory],
                           findings: analysis[:findings].map { [_1.code, _1.subject] })
      RUBY
    end

    it "finds 9 MB nested in another thread's Hash" do
      expect(result[:top]).to match([
                                      include(class_name: "Hash", approx_retained: be_within(10_000).of(9_000_000),
                                              note: 'Held by Thread "worker"[:cache].'),
                                      include(class_name: "Array", note: /Also held by CONFIG/)
                                    ])
    end

    it "lists every key, with immediates and thread variables" do
      worker = result[:inventory].find { |row| row[:name] == "worker" }
      expect(worker[:status]).to eq("sleep")
      expect(worker[:keys].to_h { |key, entry| [key.name, entry[:class]] })
        .to eq(":cache" => "Hash", ":config" => "Array", ":light" => "String", ":count" => "Integer",
               ".thread_variable_get(:cache)" => "Array")
      expect(result[:analyzed]).to include(worker)
    end

    it "raises HS003 for the heavy value, and not for a lighter one or one that a constant holds" do
      expect(result[:findings]).to eq([["HS003", 'Thread "worker"[:cache]']])
    end
  end
end
