# frozen_string_literal: true

require "objspace"

RSpec.describe HeapScope::Graph do
  subject(:graph) { described_class.new }

  after { HeapScope.reset_config! }

  def bytes(*objects) = objects.sum { |object| ObjectSpace.memsize_of(object) }
  def chain(length, tail) = length.times.reduce(tail) { |inner, _| [inner] }
  def vias(path) = path.nodes.map { |node| node[:via] }

  describe "#retention_path" do
    it "finds an object that only a global holds" do
      nodes = ruby_json(<<~RUBY)
        $store = { items: [Object.new] }
        puts HeapScope::Graph.new.retention_path($store[:items][0]).nodes.map { _1.values_at(:via, :class) }.to_json
      RUBY
      expect(nodes).to eq([%w[$store Hash], %w[[*] Array], %w[[*] Object]])
    end

    [50, 500].each do |depth|
      it "names each of #{depth} steps" do
        target = Object.new
        stub_const("DEEP", depth.times.reduce(target) do |inner, _|
                             Object.new.tap do
                               _1.instance_variable_set(:@in, inner)
                             end
                           end)
        path = graph.retention_path(target)
        expect(vias(path)).to eq(["DEEP", *[".@in"] * depth])
        expect(path.nodes.map { |node| node[:object_id] }.uniq.size).to eq(depth + 1)
        expect(path.confidence).to eq(:high)
      end
    end

    it "starts from the given roots alone" do
      stub_const("ELSEWHERE", [BasicObject.new])
      roots = [[Object.new, "other"], [{ key: [ELSEWHERE.first] }, "cache"]]
      expect(graph.retention_path(ELSEWHERE.first, roots:).to_s).to eq("cache[*][*] (BasicObject)")
      expect(graph.retention_path(ELSEWHERE.first, roots: roots.first(1)))
        .to have_attributes(nodes: [], confidence: :low, note: /None of the given roots/)
    end

    it "says which cap hid the path, and is not limited by one that suffices" do
      target = Object.new
      roots = [[chain(10, target), "top"]]
      expect(graph.retention_path(target, roots:, max_depth: 10).confidence).to eq(:high)
      expect(graph.retention_path(target, roots:, max_depth: 9))
        .to have_attributes(nodes: [], confidence: :low, note: /max_depth 9.*10 steps/)
      HeapScope.config.max_edges = 5
      expect(graph.retention_path(target, roots:)).to have_attributes(confidence: :low, note: /max_edges 5/)
    end

    it "has low confidence for an object that only the caller holds, and for an immediate" do
      expect([Object.new, 1].map { |it| graph.retention_path(it).confidence }).to eq(%i[low low])
    end
  end

  describe "#estimate_retained_size" do
    it "gives the whole size of an object that only a local holds, even if other locals name its parts" do
      part = Array.new(100) { "x" * 1000 }
      root = [part]
      expect(graph.estimate_retained_size(root))
        .to include(shallow: bytes(root), retained: bytes(root, part, *part), objects: 102, approximate: false)
    end

    it "leaves out what a second owner shares, even one in a local" do
      shared = "s" * 100_000
      owners = [[shared, "x" * 1000], nil]
      other = [shared]
      expect(graph.estimate_retained_size(owners[0])[:retained]).to eq(bytes(owners[0], owners[0][1]))
      expect(graph.estimate_retained_size(other)[:retained]).to eq(bytes(other))
    end

    it "treats a script's variables as locals too, and gives a block what it captured" do
      sizes = ruby_json(<<~RUBY)
        def size(object) = HeapScope::Graph.new.estimate_retained_size(object)[:retained] / 1_000_000
        def captured(big = "b" * 2_000_000) = size([-> { big }])
        part, shared = "x" * 1_000_000, "s" * 4_000_000
        root, other = [part, shared], [shared]
        p [size(root), size(other), captured]
      RUBY
      expect(sizes).to eq([1, 0, 2])
    end

    it "is approximate only if a cap left something out" do
      root = chain(9, [])
      expect(graph.estimate_retained_size(root, max_objects: 10)).to include(objects: 10, approximate: false)
      expect(graph.estimate_retained_size(root, max_objects: 4)).to include(objects: 4, approximate: true)
      HeapScope.config.max_graph_depth = 2
      expect(graph.estimate_retained_size(root)).to include(objects: 3, approximate: true, note: /max_depth/)
    end

    it "takes a BasicObject and an immediate" do
      expect(graph.estimate_retained_size(BasicObject.new)).to include(objects: 1, approximate: false)
      expect(graph.estimate_retained_size(nil)).to include(retained: 0, objects: 0, approximate: false)
    end
  end

  it "walks nothing in production_safe, and says so" do
    expect(graph).to be_available
    HeapScope.config.mode = :production_safe
    expect(graph).not_to be_available
    expect(graph.retention_path(Object)).to have_attributes(confidence: :low, note: /production_safe/)
    expect(graph.estimate_retained_size([+"a"])).to include(objects: 1, approximate: true, note: /production_safe/)
  end

  describe "#unbounded_collection_candidates" do
    def candidates(sampling)
      ruby_json(<<~RUBY)
        LOG = []
        RING = []
        session = HeapScope::RetentionSession.new
        samples = Array.new(6) do
          2000.times { LOG << Set.new; RING << []; RING.shift if RING.size > 100 }
          GC.start
          #{sampling}
        end
        puts HeapScope::Graph.new.unbounded_collection_candidates(samples).to_json
        BEGIN { require "set" }
      RUBY
    end

    ["session.sample; session.samples.last", "HeapScope.snapshot(mode: :deep)"].each do |sampling|
      it "names the growing collection and not the bounded one, from `#{sampling}`" do
        rows = candidates(sampling)
        expect(rows).to include(include(name: "LOG", kind: "unbounded_candidate", sizes: (1..6).map { _1 * 2000 }))
        expect(rows).not_to include(include(name: "RING"))
      end
    end

    it "does not take the snapshots' own garbage for growth" do
      expect(ruby_json(<<~RUBY)).to eq([])
        GC.disable
        HeapScope.snapshot
        puts JSON.generate(HeapScope::Graph.new.unbounded_collection_candidates(Array.new(6) { HeapScope.snapshot }))
      RUBY
    end

    it "gives the growing class from snapshots without paths" do
      expect(candidates("HeapScope.snapshot")).to include(include(name: "Set", sizes: (1..6).map { be >= _1 * 2000 }))
    end
  end

  it "has structs for nodes and edges" do
    expect(described_class::Node.members).to eq(%i[local_id class_name ruby_object_id label])
    expect(described_class::Edge.new(from: 1, to: 2, via: "@a").to_a).to eq([1, 2, "@a"])
  end

  it "shows a path as a tree, with names as plain text" do
    path = graph.retention_path(target = Object.new, roots: [[chain(2, target), "top\e"]])
    expect(HeapScope::Paths.format_tree(path).lines(chomp: true).first(4))
      .to eq(['top\e (Array)', "└─ [*] (Array)", "  └─ [*] (Object)", "Confidence: high"])
  end

  it "shows a step that lacks its way or its class as what it has" do
    nodes = [{ class: "Thread" }, { via: ".@a", class: "Hash" }, { via: "[*]" }]
    tree, root = [nodes, nodes.first(1)].map { HeapScope::Graph::Path.new(nodes: _1, confidence: :high) }

    expect(HeapScope::Paths.format_tree(tree)).to eq("Thread\n└─ .@a (Hash)\n  └─ [*]\nConfidence: high")
    expect([tree.to_s, root.to_s]).to eq([".@a[*]", "Thread"])
  end
end
