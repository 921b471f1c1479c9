# frozen_string_literal: true

RSpec.describe "HeapScope.duplicates" do
  # `lists` is the source of a Hash of Arrays, each of which becomes a constant. Gives their rows by name, each with the
  # bytes that the VM's own count loses once every element is replaced by the first that equals it.
  def shared(lists) = ruby_json(<<~RUBY)
    require "objspace"
    def settle(work) = Thread.new(&work).value.tap { 2.times { GC.start } }
    names = settle(-> { (#{lists}).each { |name, list| Object.const_set(name, list) }.keys })
    rows = HeapScope.duplicates(limit: 10_000).to_h { |row| [row[:path], row.except(:path)] }
    found = names.to_h do |name|
      firsts = Hash.new { |known, key| known[key] = key[0] }
      before = settle(-> {}).then { ObjectSpace.memsize_of_all(String) }
      settle(-> { Object.const_get(name).map! { firsts[[_1, _1.encoding]] }.then { firsts.clear } })
      [name, { **rows.fetch("\#{name}[*]", {}), freed: before - ObjectSpace.memsize_of_all(String) }]
    end
    puts JSON.generate(found)
  RUBY

  it "gives the bytes that sharing really frees, whether a String is embedded, owns its buffer or shares one" do
    found = shared(<<~RUBY)
      { SHORT: Array.new(5_000) { "state-\#{_1 % 2}" }, LONG: Array.new(500) { "a" * 3_000 },
        ONE_BUFFER: ("b" * 100_000).then { |text| Array.new(5_000) { text.dup } },
        OWN_BUFFERS: Array.new(500) { ("c" * 3_000).dup },
        TAILS: Array.new(500) { "\#{_1}\#{"d" * 9_000}"[-2_000..] } }
    RUBY

    expect(found.transform_values { _1[:count] })
      .to eq(SHORT: 5_000, LONG: 500, ONE_BUFFER: 5_000, OWN_BUFFERS: 500, TAILS: 500)
    found.each_value { |row| expect(row[:wasted_bytes]).to be_within(1).percent_of(row[:freed]) }
    expect(found[:ONE_BUFFER][:wasted_bytes]).to eq(4_999 * 40)
  end

  it "finds no waste where nothing could be shared" do
    paths = ruby_json(<<~'RUBY')
      module Shop
        Safe = Class.new(String)
        SAME = ["e" * 999] * 99
        INTERNED = Array.new(99) { -("f" * 999) }
        DIFFERENT = Array.new(99) { "#{"g" * 999}#{_1 + 100}#{"g" * 999}" }
        ENCODINGS = %w[UTF-8 BINARY US-ASCII ISO-8859-1].map { ("h" * 999).force_encoding(_1) }
        SUBCLASSED = Array.new(99) { Safe.new("i") }
        TAGGED = Array.new(99) { ("j" * 999).tap { |text| text.instance_variable_set(:@tag, 1) } }
        BEING_READ = Array.new(2) { "k" * 999 }
        CONTROL = Array.new(2) { "l" * 999 }
      end
      readers = Shop::BEING_READ.map { |buffer| Thread.new { IO.pipe { |pipe, _| pipe.readpartial(999, buffer) } } }
      Thread.pass until readers.all? { _1.status == "sleep" && _1.backtrace.first.include?("readpartial") }
      puts JSON.generate(HeapScope.duplicates(limit: 2**70).map { _1[:path] })
    RUBY

    expect(paths.grep(/Shop/)).to eq(["Shop::CONTROL[*]"])
  end

  it "does not read a String that zlib is reallocating on another thread" do
    rounds = ruby_json(<<~RUBY)
      require "zlib"
      packed = Zlib.deflate("a" * 60_000_000)
      BUFFERS = []
      Thread.new { loop { Zlib::Inflate.new.inflate(packed, buffer: BUFFERS[0] = String.new) } }
      puts JSON.generate(100.times.map { HeapScope.duplicates.tap { sleep 0.002 } }.size)
    RUBY

    expect(rounds).to eq(100)
  end

  it "leaves out what a C extension holds, unless it is frozen" do
    paths = ruby_json(<<~RUBY)
      require "stringio"
      OPEN = Array.new(2) { "o" * 999 }
      FROZEN = Array.new(2) { ("p" * 999).freeze }
      STREAMS = [OPEN[0], FROZEN[0]].map { StringIO.new(_1) }
      puts JSON.generate(HeapScope.duplicates(limit: 10_000).map { _1[:path] })
    RUBY

    expect(paths.grep(/OPEN|FROZEN/)).to eq(["FROZEN[*]"])
  end

  it "names each holder, largest first, and gives no text and runs no method of a String" do
    rows = ruby_json(<<~'RUBY')
      Order = Struct.new(:state, :note)
      ORDERS = Array.new(20_000) { Order.new("secret-#{_1 % 3}", "secret" * 200) }
      calls = []
      trace = TracePoint.new(:call, :c_call) { calls << _1.method_id if String === _1.self && _1.self["secret"] }
      rows = trace.enable { HeapScope.duplicates(limit: 2) }
      puts JSON.generate(rows + calls)
    RUBY

    expect(rows).to match([{ path: "ORDERS[*].note", count: 20_000, wasted_bytes: be > 19_999 * 1_200 },
                           { path: "ORDERS[*].state", count: 20_000, wasted_bytes: 19_997 * 40 }])
  end

  it "counts every copy of an interned String", :vm do
    stub_const("DUPLICATED", Array.new(3) { "m" * 5_000_000 })
    stub_const("INTERNED", -("m" * 5_000_000))

    expect(HeapScope.duplicates(limit: 1))
      .to match([{ path: "DUPLICATED[*]", count: 3, wasted_bytes: be_within(1_000).of(15_000_000) }])
  end

  it "refuses a wrong limit, and the mode that forbids a walk" do
    expect { HeapScope.duplicates(limit: -1) }.to raise_error(ArgumentError, /limit must be an Integer/)
    HeapScope.config.mode = :production_safe
    expect { HeapScope.duplicates }.to raise_error(HeapScope::CapabilityError, /HeapScope.duplicates pauses/)
  end
end
