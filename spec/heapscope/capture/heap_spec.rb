# frozen_string_literal: true

require "objspace"
require "spec_helper"

RSpec.describe HeapScope::Heap do
  describe "#top_retainers" do
    it "names the variables that hold most, with the bytes that ObjectSpace counts for their contents" do
      rows, sizes = ruby_json(<<~RUBY)
        require "objspace"
        module Shop
          PAGES = Array.new(3_000) { |i| i.to_s.ljust(4_000) }
          Store = Struct.new(:users)
          @store = Store.new(Array.new(2_000) { |i| i.to_s.ljust(4_000) })
          def self.sizes = [PAGES, @store.users].map { |list| [list, *list].sum { ObjectSpace.memsize_of(_1) } }
        end
        sizes = Shop.sizes
        puts JSON.generate([HeapScope::Heap.capture.top_retainers(limit: 2).map(&:to_h), sizes])
      RUBY

      expect(rows).to match [
        include(path: "Shop::PAGES", class_name: "Array", retained_objects: 3_001, retained_bytes: sizes[0]),
        include(path: "Shop.@store.users", class_name: "Array", retained_objects: 2_001, retained_bytes: sizes[1])
      ]
    end

    it "gives a list a million deep one row" do
      row = ruby_json(<<~RUBY)
        Link = Struct.new(:rest)
        1_000_000.times { $list = Link.new($list) }
        puts JSON.generate(HeapScope::Heap.capture.top_retainers.first.to_h)
      RUBY

      expect(row).to include(path: "$list", class_name: "Link", retained_objects: 1_000_000)
    end

    it "gives frozen rows, largest first, that read by method or by key" do
      rows = described_class.capture.top_retainers

      expect(rows).to all(be_frozen).and have_attributes(size: 20)
      expect(rows.map(&:retained_bytes)).to eq rows.map { |row| row[:retained_bytes] }.sort.reverse
    end
  end

  describe "#paths_to" do
    let(:ticket) { stub_const("Ticket", Class.new { def self.name = raise("touched") }) }

    before do
      stub_const("OPEN_TICKETS", Array.new(5) { ticket.new })
      stub_const("CLOSED_TICKETS", { a: [ticket.new, ticket.new] })
    end

    it "counts a class's instances on each path, most first", :vm do
      size = ObjectSpace.memsize_of(OPEN_TICKETS.first)

      expect(described_class.capture.paths_to("Ticket").map(&:to_a))
        .to eq [["OPEN_TICKETS[*]", 5, 5 * size], ["CLOSED_TICKETS[*][*]", 2, 2 * size]]
    end

    it "takes the class itself, and a limit" do
      expect(described_class.capture.paths_to(ticket, limit: 1).map(&:path)).to eq ["OPEN_TICKETS[*]"]
    end

    it "answers for the moment of the capture" do
      heap = described_class.capture
      OPEN_TICKETS.clear

      expect(heap.paths_to("Ticket", limit: 2**80).first.count).to eq 5
    end

    it "finds nothing for an unknown name, even in invalid UTF-8" do
      expect(described_class.capture.paths_to("Nope\xFF")).to eq []
    end
  end

  describe ".capture" do
    it "counts what the roots reach and no garbage, and runs no GC" do
      result = ruby_json(<<~RUBY)
        def totals = HeapScope::Heap.capture.then { [_1.object_count, _1.total_bytes] }
        3.times { totals }
        GC.start
        collections = GC.count
        HeapScope::Heap.capture
        collections = GC.count - collections
        GC.disable
        before = totals
        $kept = Array.new(10_000) { "x" * 1_000 }
        50_000.times { "x" * 1_000 }
        objects, bytes = totals.zip(before).map { _1 - _2 }
        puts JSON.generate(objects:, bytes:, collections:)
      RUBY

      # Reading the bound of $kept fills some hundreds of Ruby's call caches.
      expect(result).to match(objects: be_between(9900, 11_000), bytes: be_within(300_000).of(10_500_000),
                              collections: 0)
    end

    it "keeps no object alive" do
      survivors = ruby_json(<<~RUBY)
        Item = Class.new
        $items = Array.new(1_000) { Item.new }
        heap = HeapScope::Heap.capture
        $items.clear
        GC.start
        puts JSON.generate([heap.paths_to(Item).sum(&:count), ObjectSpace.each_object(Item).count])
      RUBY

      expect(survivors).to match [1_000, be < 10]
    end

    it "has dropped heaps collected, though they make almost no Ruby objects" do
      alive = ruby_json(<<~RUBY)
        $items = Array.new(500_000) { Object.new }
        GC.start
        40.times { HeapScope::Heap.capture }
        puts ObjectSpace.each_object(HeapScope::Heap).count
      RUBY

      expect(alive).to be < 10
    end

    it "refuses in :production_safe mode" do
      HeapScope.config.mode = :production_safe

      expect { described_class.capture }.to raise_error(HeapScope::CapabilityError, /Heap\.capture.*production_safe/)
    end
  end

  it "names a bad argument" do
    heap = described_class.capture

    expect { heap.top_retainers(limit: -1) }.to raise_error(ArgumentError, /limit/)
    expect { heap.paths_to("String", limit: "3") }.to raise_error(ArgumentError, /limit/)
    expect { heap.paths_to(nil) }.to raise_error(ArgumentError, /class_name/)
  end
end
