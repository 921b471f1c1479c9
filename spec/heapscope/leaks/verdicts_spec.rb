# frozen_string_literal: true

RSpec.describe "A leak hunt's verdict" do
  def with_gains(gains) = hunted("KEPT = []", "#{gains}[cycle].times { KEPT << ('x' * 1000) }", "cycles: #{gains.size}")

  it "is inconclusive about uneven growth, which it names with what would settle it" do
    expect(with_gains([900, 800, 700, 300, 400]))
      .to include(verdict: "inconclusive", holders: [], limits: /KEPT grew unevenly: \+900 .* \+400 entries.*:auto/)
  end

  it "is healthy for growth that has stopped or fades steadily" do
    expect([[200, 200, 200, 200, 200, 0, 0, 0], [900, 500, 300, 160, 90, 50]].map { with_gains(_1) })
      .to all(include(verdict: "healthy", set_aside: ["KEPT"]))
  end

  it "is inconclusive about uneven growth in saved heaps, and leaking for steady growth in three" do
    verdicts = ruby_json(<<~RUBY)
      KEPT = []
      reports = [[0, 9000, 8000, 1000, 3000], [0, 2000, 2000]].map do |gains|
        HeapScope.leaks(gains.map { |gain| gain.times { KEPT << ("x" * 1000) } && HeapScope::Heap.capture })
      end
      puts JSON.generate(reports.map { [_1.verdict, _1.limitations.join] })
    RUBY
    expect(verdicts).to match([["inconclusive", /KEPT grew unevenly.*More captures/], ["leaking", ""]])
  end

  it "is healthy while each of a few workers gets its one value" do
    setup = "Worker = Struct.new(:latest); POOL = Array.new(8) { Worker.new }"
    expect(hunted(setup, "POOL[cycle].latest = 'x' * 100", "cycles: 8")).to include(verdict: "healthy")
  end

  it "folds growth that is spread over an object's variables, or over globals" do
    names = 'NAMES = ("@aa".."@zz").first(50); MEMO = Object.new; NAMES.each { MEMO.instance_variable_set(_1, nil) }'
    works = ["MEMO.instance_variable_set(NAMES[cycle], 'x' * 50_000)",
             "eval(NAMES[cycle].tr('@', '$') + ' = %q(x) * 50_000')"]
    expect(works.map { hunted(names, _1, "cycles: 8")[:holders] }).to eq([["MEMO.*"], ["*"]])
  end

  describe "for a tree" do
    let(:forest) { <<~'RUBY' }
      RANDOM = Random.new(1)
      KINDS = ("A".."L").map { Object.const_set("Node#{_1}", Class.new) }
      def insert(node)
        link = %i[@a @b @c @d].sample(random: RANDOM)
        child = node.instance_variable_get(link)
        child ? insert(child) : node.instance_variable_set(link, KINDS.sample(random: RANDOM).new)
      end
      def tree(size) = NodeA.new.tap { |root| size.times { insert(root) } }
      $tree = tree(5000)
    RUBY

    it "is healthy when it is replaced, with few paths" do
      expect(hunted(forest, "$tree = tree(5000)", "cycles: 8", after: "HeapScope::Heap.capture.paths_to('NodeB').size"))
        .to include(verdict: "healthy", after: 1)
    end

    it "is one holder when it grows" do
      expect(hunted(forest, "300.times { insert($tree) }", "cycles: 8", after: "report.holders[0].objects_per_cycle"))
        .to include(holders: ["$tree"], after: 300)
    end

    it "is one holder when it is made of Hashes" do
      work = "200.times { RANDOM.bytes(6).each_byte.reduce($trie) { |node, byte| node[byte % 16] ||= {} } }"
      expect(hunted("$trie = {}; RANDOM = Random.new(1)", work, "cycles: 8")).to include(holders: ["$trie"])
    end
  end

  it "gives the holders of two heaps no more than the heap gained, though objects moved" do
    held, gained = ruby_json(<<~RUBY)
      Item = Struct.new(:text)
      OLD = Array.new(4000) { Item.new("x" * 1000) }
      NEW = []
      before = HeapScope::Heap.capture
      NEW.concat(OLD.slice!(0, 1500), Array.new(2000) { Item.new("x" * 1000) })
      report = HeapScope.leaks([before, HeapScope::Heap.capture])
      puts JSON.generate([report.holders.sum(&:bytes_per_cycle), report.diff.heap_bytes_estimate_delta])
    RUBY
    expect(held).to be_between(2_000_000, gained * 1.01)
  end

  it "gives bytes to what pins them, and not to a list of weak references" do
    setup = <<~RUBY
      require "weakref"
      REFS = []
      def pin(object) = TracePoint.new(:class) { object }.enable
    RUBY
    work = "10.times { REFS << WeakRef.new(Array.new(100) { 'x' * 1000 }.tap { pin(_1) }) }"
    expect(hunted(setup, work, "cycles: 8", after: "report.holders.map(&:bytes_per_cycle)"))
      .to include(holders: [/TracePoint/, "REFS"], after: [be > 1_000_000, be < 10_000])
  end

  it "gives one entry to a holder, a weak map of its keys, and the list that keeps that map's values" do
    setup = "JOBS = []; Leases = Struct.new(:map, :kept); LEASES = Leases.new(ObjectSpace::WeakMap.new, [])"
    work = "10.times { JOBS << ('j' * 500); LEASES.kept << (LEASES.map[JOBS.last] = Object.new) }"
    expect(hunted(setup, work, "cycles: 8")).to include(holders: ["JOBS"])
  end

  it "gives one entry to two lists of one owner that have an item each for the same things" do
    setup = "Scope = Struct.new(:names, :kinds); SCOPE = Scope.new([], [])"
    expect(hunted(setup, "SCOPE.names << cycle.to_s; SCOPE.kinds << :url", "cycles: 8"))
      .to include(holders: ["SCOPE.names"], text: /Also +SCOPE.kinds/)
  end

  it "calls a chain that blocks hold by captured variables HS006 first" do
    setup = "$handler = -> {}; def wrap(inner) = -> { inner.call }"
    expect(hunted(setup, "10.times { $handler = wrap($handler) }", "cycles: 8"))
      .to include(holders: ["$handler"], codes: start_with("HS006"), text: /Drop the blocks/)
  end

  it "raises no HS010 for a cache of C objects that it sets aside", :native_gems do
    file = File.join(Subprocess::ROOT, "spec/corpus/field/healthy_document_ring.rb")
    expect(hunted("load #{file.dump}", "CASE[:work].call",
                  "cycles: 8")).to include(verdict: "healthy", set_aside: [/RECENT/])
  end
end
