# frozen_string_literal: true

require "logger"
require "zlib"

RSpec.describe "A leaking Hash's keys" do
  include_context "with the command line"

  let(:log) { StringIO.new }

  before do
    stub_const("KEYED", {})
    HeapScope.config.logger = Logger.new(log)
  end

  def ask(inspect_values: true, &redactor)
    HeapScope.config.inspect_values = inspect_values
    HeapScope.config.redactor = redactor
  end

  # Adds 400 keys, which the block makes of their numbers.
  def hunt(&key)
    key ||= ->(number) { "secret-#{number}" }
    HeapScope.retention_test(cycles: 4, track_allocations: false) { 100.times { KEYED[key.call(KEYED.size)] = [] } }
  end

  def keys(report) = report.holders.find { |holder| holder.path == "KEYED" }.sample_keys

  it "are the newest five as the redactor gives them, in the report's entry and its file" do
    ask { |key| key.sub("secret", "user") }
    report = hunt

    expect(keys(report)).to eq(%w[user-395 user-396 user-397 user-398 user-399]).and be_frozen
    expect(report.to_text).to match(/^  Keys +user-395\n +user-396$/)
    expect(keys(HeapScope::Report.load(report.save("report.json")))).to eq(keys(report))
    expect(report.to_json).not_to include("secret")
  end

  it "are not read unless both settings are made" do
    reports = [ask(inspect_values: false) { "shown" }.then { hunt }, ask.then { hunt }]

    expect(reports.map { keys(_1) }).to eq([[], []])
    expect(reports.map(&:to_json).join).not_to match(/secret|shown|sample_keys/)
  end

  it "are in no baseline, saved heap, export or comparison of heaps" do
    ask(&:itself)
    heaps = [HeapScope::Heap.capture]
    report = hunt
    heaps << HeapScope::Heap.capture
    saved = saved_body(heaps.last.save("a.heap"))
    files = [HeapScope::Baseline.create(report, "baseline.json"), heaps.last.save_heapsnapshot("a.heapsnapshot")]

    expect(keys(report).last).to eq("secret-399")
    expect([saved, *files.map { File.binread(_1) }].map { [_1.include?("KEYED"), _1.include?("secret-3")] })
      .to all(eq([true, false]))
    expect(HeapScope.leaks(heaps).to_json).not_to include("secret-3")
  end

  it "go to the redactor and to no other code, even if it gives them back" do
    armed = []
    type = Class.new(BasicObject) do
      %i[hash eql? == ! nil? inspect to_s to_str class is_a? respond_to? method_missing].each do |name|
        define_method(name) { |*| (armed << name).size }
      end
    end
    KEYED.compare_by_identity
    ask { |key| key }

    expect(keys(hunt { |number| number < 396 ? type.new : [:state, 7, nil, "é\xFF"][number - 396] }))
      .to eq(["#<(anonymous)>", "state", "7", "é\\xFF"])
    expect(armed).to be_empty
  end

  it "are not compared with each other, though a small Hash's keys collide" do
    compared = 0
    type = Class.new do
      define_method(:hash) { 1 }
      define_method(:eql?) { |_| (compared += 1).zero? }
    end
    ask { "key" }
    report = HeapScope.retention_test(cycles: 7) { (KEYED[type.new] = "x" * 100_000).then { compared = 0 } }

    expect([keys(report), compared]).to eq([["key"] * 5, 0])
  end

  it "are left out where the redactor raises, and the error's message is too" do
    ask { |key| key.end_with?("8") ? "fine" : raise(NotImplementedError, key) }
    report = hunt

    expect([report.verdict, keys(report)]).to eq([:leaking, ["fine"]])
    expect(log.string.lines).to match([include("The redactor raised #<NotImplementedError>")])
    expect(log.string + report.to_json).not_to include("secret")
  end

  it "are cut to 200 characters" do
    ask { "é" * 201 }

    expect(keys(hunt)).to be_any.and all(eq("#{"é" * 199}…"))
  end

  it "come from the Hash that the path names, and do not change what is found", :frameworks do
    plain, asked = [false, true].map { |flag| ruby_json(<<~RUBY) }
      require "set"
      require "concurrent/map"
      KEPT, LIST, SET, MAP = [], [], Set.new, Concurrent::Map.new
      TENANTS = [{ idle: 1 }, {}].map { |cache| Object.new.tap { _1.instance_variable_set(:@cache, cache) } }
      HeapScope.config.inspect_values = #{flag}
      HeapScope.config.redactor = ->(key) { key.tap { KEPT << ("x" * 999_999) } }
      def work(local = {}, count = 0) = proc do
        100.times do
          LIST << { "list" => count += 1 }
          SET << "set"  + count.to_s
          { local:, map: MAP, tenant: TENANTS[1].instance_variable_get(:@cache), thread: Thread.current[:seen] ||= {} }
            .each { |name, hash| hash[name.name + count.to_s] = 1 }
        end
      end
      report = HeapScope.retention_test(cycles: 4, warmup: 1, &work)
      puts JSON.generate(report.holders.to_h { [_1.path, [_1.series, _1.sample_keys.last]] })
    RUBY

    expect(asked.transform_values(&:last)).to eq(
      LIST: nil, SET: nil, MAP: "map500", "TENANTS[*].@cache": "tenant500", "Thread.main[:seen]": "thread500",
      "block.binding.local": "local500"
    )
    expect(asked.transform_values(&:first)).to eq(plain.transform_values(&:first))
  end

  it "are in a measurement and a session too" do
    ask(&:upcase)
    grow = -> { 2_000.times { KEYED["secret-#{KEYED.size}"] = [] } }
    session = HeapScope::RetentionSession.new
    4.times { grow.call.then { session.sample } }

    expect([session.finish, HeapScope.measure(force_gc: true, &grow)].map { keys(_1).last })
      .to eq(%w[SECRET-7999 SECRET-9999])
  end

  it "stay text in every format" do
    ask { "::error::<b>[a](b)]]>\n\e ##[error]" }
    report = hunt
    stub_const("ENV", ENV.to_h.merge("GITHUB_ACTIONS" => "true"))
    annotation = HeapScope.const_get(:CI).annotations(report).grep(/KEYED/).first
    junit = cli("report", report.save("report.json"), "--format", "junit").stdout

    expect([report.to_text, annotation]).to all(include('\::error::<b>[a](b)]]>\n\e #\#[error]'))
    expect([File.read(report.save_html("report.html"), encoding: "UTF-8"), junit])
      .to all(include('&lt;b&gt;[a](b)]]&gt;\n\e'))
    expect(report.to_markdown).to include('&lt;b&gt;\[a\](b)\]\]&gt;')
  end
end
