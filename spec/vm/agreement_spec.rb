# frozen_string_literal: true

RSpec.describe "A reading of the heap, against ObjectSpace" do
  let(:zoo) { <<~RUBY }
    require "objspace"
    require "set"
    class Held; end
    def zoo
      text = ("x" * 5000).tap { _1.instance_variable_set(:@kept, Held.new) }
      [Hash.new(Held.new), Hash.new(&Held.new.instance_eval { proc {} }), (1..20).to_h { [Held.new, Held.new] }.compare_by_identity,
       Set[Held.new], Queue.new([Held.new]), Held.new.to_enum(:itself), Held.new.method(:to_s).to_proc >> :to_s.to_proc,
       KeyError.new("", receiver: Held.new, key: Held.new), text.freeze[-2000..], Array.new(300) { Held.new }[100, 150],
       Object.new.tap { |wide| 200.times { wide.instance_variable_set("@v\#{_1}", Held.new) } },
       Struct.new(*(:a..:z)).new(*Array.new(26) { Held.new }), [Held.new].lazy.map(&:itself),
       Time.now.tap { _1.instance_variable_set(:@kept, Held.new) }]
    end
    Thread.new { Object.const_set(:ZOO, zoo) && nil }.join
    GC.start
  RUBY

  it "reaches what reachable_objects_from reaches" do
    found = ruby_json(<<~RUBY)
      #{zoo}
      captured = HeapScope::Heap.capture.paths_to("Held", limit: 1000).select { _1.path.start_with?("ZOO") }.sum(&:count)
      seen, internal, queue = {}.compare_by_identity, {}, [ZOO]
      queue.each do |object|
        ObjectSpace.reachable_objects_from(object).each do |child|
          wrapped = ObjectSpace::InternalObjectWrapper === child
          table, key = wrapped ? [internal, child.inspect] : [seen, child]
          table[key] ||= queue << child unless Module === child
        end
      end
      puts JSON.generate(captured:, reachable: seen.keys.grep(Held).size)
    RUBY
    expect(found[:captured]).to eq(found[:reachable]).and be > 500
  end

  it "counts and sizes visible classes as each_object does" do
    found = ruby_json(<<~RUBY)
      #{zoo}
      HeapScope.snapshot
      GC.disable
      types = [Held, Class, Module, Set, Regexp, Queue, Enumerator::Lazy, Encoding, KeyError]
      census = HeapScope.snapshot
      instances = types.map { |type| ObjectSpace.each_object(type).select { _1.instance_of?(type) } }
      puts JSON.generate(census: types.map { census.class_count(_1.name) } << census.class_bytes("Held"),
                         each_object: instances.map(&:size) << instances.first.sum { ObjectSpace.memsize_of(_1) })
    RUBY
    expect(found[:census]).to eq(found[:each_object])
  end

  it "does not count a thread's untouched stack" do
    bytes = ruby_json(<<~RUBY)
      threads = Array.new(4) { Thread.new { sleep } }
      Thread.pass until threads.all?(&:stop?)
      puts JSON.generate([HeapScope.snapshot.class_bytes("Thread"), HeapScope::Heap.capture.paths_to("Thread").sum(&:shallow_bytes)])
    RUBY
    expect(bytes).to all(be_between(5 * 200, 5 * 4000))
  end

  it "does not count the data in earlier snapshots" do
    growth = ruby_json(<<~RUBY)
      KEPT = []
      Thread.new { 12.times { GC.start; KEPT << HeapScope.snapshot } && nil }.join
      puts JSON.generate(%w[Hash Array String Time].map { KEPT[11].class_count(_1) - KEPT[3].class_count(_1) })
    RUBY
    # Counting them would add at least one of each for each of the eight snapshots.
    expect(growth).to all(be < 8)
  end
end
