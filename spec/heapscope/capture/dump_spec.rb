# frozen_string_literal: true

require "zlib"

RSpec.describe "a dump from ObjectSpace.dump_all" do
  include_context "with the command line"

  # The work is on a thread that has ended, so that no stale word on a stack holds any of it.
  let(:shop) { <<~RUBY }
    require "objspace"
    module Shop
      Line = Struct.new(:sku)
      class Order
        def initialize(id)
          @lines = Array.new(3) { Line.new("sku \#{id}") }
          @notes = { "note \#{id}" => "x" * 200 }
        end
      end
      class Ledger
        def initialize(size) = @orders = Array.new(size) { Order.new(_1) }
      end
      ORDERS = []
      LEDGERS = {}
    end
    def dump(path, **options) = File.open(path, "w") { |output| ObjectSpace.dump_all(output:, **options) }
    def aside(&) = Thread.new(&).join
  RUBY

  def program(source) = ruby_json("#{shop}\n#{source}", chdir: Dir.pwd)

  [{}, { full: true }, *([{ shapes: false }] if RUBY_VERSION >= "3.2")].each do |options|
    it "agrees with a capture on the app's classes and on what they retain, with #{options}" do
      live, dumped = program(<<~RUBY).values_at(:live, :dumped)
        aside do
          5000.times { Shop::ORDERS << Shop::Order.new(_1) }
          Shop::ORDERS.first.define_singleton_method(:special) { true }
          Shop::LEDGERS[:closed] = Array.new(40) { Class.new(Shop::Ledger).new(0) }
          $ledger = Shop::Ledger.new(2000)
        end
        3.times { GC.start }
        GC.disable
        live = HeapScope::Heap.capture
        aside { 100.times { Shop::Order.new(_1) } }
        dump("heap.json", **#{options})
        classes = ["Shop::Order", "Shop::Line", "Shop::Ledger", "(anonymous Shop::Ledger)"]
        figures = { live:, dumped: HeapScope::Heap.load("heap.json") }.transform_values do |heap|
          rows = classes.map { heap.paths_to(_1, limit: 100) }
          { counts: rows.map { _1.sum(&:count) }, bytes: rows.map { _1.sum(&:shallow_bytes) },
            retained: heap.top_retainers(limit: 2).map { [_1.retained_objects, _1.retained_bytes] } }
        end
        puts JSON.generate(figures)
      RUBY

      expect(dumped).to include(counts: [7000, 21_000, 1, 40], bytes: live[:bytes])
      expect(live[:counts]).to eq(dumped[:counts])
      expect(dumped[:retained].first).to eq(live[:retained].first)
      # Without names, the row for `$ledger.@orders` is the Ledger's, which is one object more.
      expect(dumped[:retained].last).to match([be_within(1).of(live[:retained].last[0]),
                                               be_within(40).of(live[:retained].last[1])])
    end
  end

  context "with three of a process that leaks secrets" do
    let(:files) { %w[0.json 1.json 2.json] }

    before do
      program(<<~RUBY)
        secret = "2retnuh".reverse
        ObjectSpace.trace_object_allocations_start
        3.times do |round|
          aside { 500.times { Shop::ORDERS << eval('secret * 500', binding, "shop.rb", 12) } }
          Shop::LEDGERS[secret] = [secret.to_sym, Regexp.new(secret), RuntimeError.new(secret)]
          GC.respond_to?(:compact) ? GC.compact : GC.start
          dump("\#{round}.json")
        end
        puts 0
      RUBY
    end

    it "names the holder and the line, though the heap was compacted" do
      report = HeapScope.leaks(files)

      expect(report.verdict.to_s).to eq("leaking")
      expect(report.holders.map(&:path)).to eq(["Shop.<Array>"])
      expect(report.holders.first.allocation_sites.first).to include(site: "shop.rb:12")
      expect(report.to_s).not_to include("different processes")
    end

    it "notices one from another process" do
      program(%(dump("2.json"); puts 0))

      expect(HeapScope.leaks(files).to_s).to include("different processes")
    end

    it "shows the secret nowhere" do
      commands = [%w[heap 2.json], %w[why 2.json String], %w[why 2.json Symbol], ["leaks", *files]]
      outputs = commands.flat_map { [cli(*_1), cli(*_1, "--json")] }.map(&:stdout)
      HeapScope::Heap.load("2.json").save("saved")
      dump = File.binread("2.json")
      File.binwrite("cut.json", dump[0, dump.index("hunter2") + 7])
      refusal = cli("heap", "cut.json")

      expect(outputs).to all(match(/\w/))
      expect(refusal).to be_refused(/ends in the middle of line \d+/)
      expect([*outputs, refusal.stderr, HeapScope::Heap.load("saved").top_retainers(limit: 10**6).inspect].join)
        .not_to include("hunter2")
    end
  end

  it "is the same gzipped, with a huge Array and a huge String" do
    program(%(Shop::ORDERS.fill("x" * 30_000_000, 0, 1_000_000); dump("heap.json"); puts 0))
    Zlib::GzipWriter.open("heap.json.gz", Zlib::BEST_SPEED) { IO.copy_stream("heap.json", _1) }
    plain, packed = %w[heap.json heap.json.gz].map { HeapScope::Heap.load(_1).top_retainers }

    expect(packed).to eq(plain)
    expect(plain.sum(&:retained_bytes)).to be > 38_000_000
  end

  it "opens with a template's line 0 and a method that Ruby 3.1 garbles, and is the same without its values" do
    program(<<~RUBY)
      ObjectSpace.trace_object_allocations_start
      aside { eval("Shop::ORDERS << Shop::Order.allocate", binding, "page.html.erb", 0) }
      dump("heap.json")
      define_singleton_method("gr\\u00f6\\u00dfe") { Array.new(500) { Shop::Line.new } }
      $lines = send("gr\\u00f6\\u00dfe")
      dump("garbled.json")
      puts 0
    RUBY
    objects = File.read("heap.json", encoding: "UTF-8").scrub.lines.map { JSON.parse(_1).except("value").sort.to_h }
    File.write("bare.json", "\uFEFF#{objects.map { JSON.generate(_1) }.join("\n")}")
    whole, bare, garbled = %w[heap bare garbled].map { HeapScope::Heap.load("#{_1}.json") }

    expect(bare.top_retainers(limit: 100)).to eq(whole.top_retainers(limit: 100))
    expect([whole.paths_to("Shop::Order"), garbled.paths_to("Shop::Line")].map { _1.sum(&:count) }).to eq([1, 500])
  end

  it "is refused when its end is lost at a line's end, though few references miss" do
    program(%(aside { 20_000.times { $chain = Shop::Line.new($chain) } }; dump("heap.json"); puts 0))
    lines = File.binread("heap.json").lines
    last_link = lines.rindex { _1.include?('"type":"STRUCT"') }

    [lines.size / 2, last_link - 50].each do |count|
      File.binwrite("heap.json", lines.first(count).join)
      expect(cli("heap", "heap.json")).to be_refused(/cut off/)
    end
  end
end
