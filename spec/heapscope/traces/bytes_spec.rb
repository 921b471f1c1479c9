# frozen_string_literal: true

RSpec.describe "bytes and RSS growth in traces", :glibc, :hook do
  # The source begins on the program's second line.
  def traced(source, bytes: true, rate: 1.0, env: Allocators::GLIBC)
    ruby_json(<<~RUBY, env:)
      #{LeakyExtension.loading}; KEPT = []; def trace(name, &) = HeapScope.trace(name, &); run = lambda do
      #{source}
      end
      def patched? = Leaky.malloc_address != Leaky.real_malloc_address
      def figures(name) = HeapScope.traces.to_h(endpoint: name)[:endpoints].first
      def advice = HeapScope.traces.to_h[:advice].map { _1[:text] }
      HeapScope.configure { |config| config.trace_rate = #{rate.inspect}; config.trace_bytes = #{bytes} }
      puts JSON.generate(run.call)
    RUBY
  end

  def about(bytes) = be_within(10).percent_of(bytes)
  def line(number, bytes) = match(site: end_with("program.rb:#{number}"), bytes: about(bytes))

  Allocators::ALL.each do |allocator, env|
    it "gives each endpoint, span and line its bytes, with #{allocator}", allocator do
      result = traced(<<~RUBY, env:)
        3.times { trace("a") { HeapScope.span("big") { "x" * 9_000_000 }
        Leaky.lose_without_gvl(3_000_000)
        50_000.times { [] } } }
        figures("a")
      RUBY

      expect(result).to include(allocated_bytes: include(mean: about(14_000_000)),
                                byte_sites: start_with(line(2, 9_000_000), line(3, 3_000_000), line(4, 2_000_000)))
      expect(result[:root]).to include(self_bytes: about(5_000_000),
                                       children: [include(allocated_bytes: about(9_000_000))])
    end
  end

  it "counts a buffer that grows once" do
    expect(traced('trace("a") { text = +""; 8192.times { text << "x" * 1000 } }; figures("a")'))
      .to include(allocated_bytes: include(mean: be_between(16_000_000, 26_000_000)))
  end

  it "keeps threads and fibers apart" do
    result = traced(<<~RUBY)
      paused = Fiber.new { trace("fiber") { "f" * 2_000_000; Fiber.yield; "f" * 2_000_000 } }.tap(&:resume)
      other = Thread.new { Thread.stop; trace("thread") { "t" * 7_000_000 } }
      Thread.pass until other.stop?
      trace("main") { other.run.join; paused.resume; "m" * 3_000_000 }
      %w[fiber thread main].map { figures(_1).dig(:allocated_bytes, :mean) }
    RUBY

    expect(result).to match([4_000_000, 7_000_000, 3_000_000].map { about(_1) })
  end

  it "goes on in a forked child, and beside a peak" do
    result = traced(<<~RUBY)
      read, write = IO.pipe
      child = -> { peak = HeapScope.peak { trace("b") { "x" * 5_000_000 } }; [peak.bytes, figures("b")[:allocated_bytes][:max]] }
      trace("a") { Process.wait(fork { write.puts(JSON.generate(child.call)) || exit! }) }
      JSON.parse(read.gets)
    RUBY

    expect(result).to match([about(5_000_000)] * 2)
  end

  it "goes on beside a peak whose walk makes a thread's first object" do
    result = traced(<<~RUBY)
      job = Struct.new(:texts, :chunk) { def fill = texts.each { _1 << chunk } }
      fill = ->(work) { HeapScope.peak { Thread.new(work, &:fill).join }.bytes }
      peaks = Array.new(4) { trace("a") { fill.call(job.new(Array.new(300) { +"" }, "x" * 100_000)) } }
      [peaks.min, figures("a").dig(:allocated_bytes, :mean)]
    RUBY

    expect(result).to match([be >= 27_000_000] * 2)
  end

  it "counts none of the objects that a peak's walks make on its thread" do
    result = traced(<<~RUBY)
      work = ->(name) { trace(name) { Array.new(300) { "x" * 100_000 } } }
      2.times { work.call("alone") }
      2.times { HeapScope.peak { work.call("in a peak") } }
      ["alone", "in a peak"].map { figures(_1).dig(:allocations, :mean) }
    RUBY

    expect(result).to eq([601, 601])
  end

  it "patches nothing without trace_bytes, and advises it for an endpoint that bloats" do
    result = traced('trace("export") { KEPT << "x" * 90_000_000 }; [patched?, figures("export"), advice]', bytes: false)

    expect(result).to match([false, include(allocated_bytes: nil, byte_sites: [], rss_growth: include(max: about(9e7))),
                             start_with(/\Aexport bloats its process.* Set trace_bytes to true.*batches/)])
  end

  it "gives RSS growth to an untraced request, and none to one that only ran meanwhile" do
    result = traced(<<~RUBY, rate: 0)
      trace("bystander") { Thread.new { trace("export") { KEPT << "x" * 90_000_000 } }.join }
      %w[export bystander].map { figures(_1).values_at(:traced_requests, :rss_growth) }
    RUBY

    expect(result).to match([[0, { total: about(9e7), max: about(9e7) }], [0, include(total: be < 1_000_000)]])
  end

  it "traces a request that raised RSS next time, and puts it first with the line that held the memory" do
    result = traced(<<~RUBY, rate: 1e-9)
      export = -> { 300.times { ("g" * 1_000_000).clear }
      Array.new(9000) { "x" * 10_000 } }
      4.times { trace("export", &export) && GC.start }
      HeapScope.config.trace_rate = 1.0; 9.times { trace("busy") { 90_000.times { [] } } }
      HeapScope.traces.save(file = "\#{__dir__}/traces.json")
      [HeapScope.traces.endpoints.map(&:name), JSON.load_file(file).dig("endpoints", "export", "bytes", "count"), advice]
    RUBY

    expect(result).to match([%w[export busy], be_between(1, 3),
                             start_with(/\Aexport bloats .*program\.rb:3 held [789]\d MB at once/, /\Abusy makes/)])
  end

  it "exports them to pprof and Prometheus, and shows them in the text" do
    result = traced(<<~RUBY)
      trace("a") { KEPT << "x" * 9_000_000 }
      require "zlib"
      [Zlib.gunzip(HeapScope.traces.export(:pprof)).scan(/alloc_(?:objects|space)/), HeapScope.traces.export(:prometheus),
       HeapScope.traces.to_text]
    RUBY
    counters = result[1].scan(/^heapscope_(\w+_bytes)_total\{endpoint="a"\} (\d+)$/).to_h { [_1, Integer(_2)] }

    expect(result[0]).to eq(%w[alloc_objects alloc_space])
    expect(counters).to match("allocated_bytes" => about(9e6), "rss_growth_bytes" => be_within(20).percent_of(9e6))
    expect(result[2]).to match(/Bytes +RSS growth$.*Your lines by bytes.*8\.6 MB +100% +\S+program.rb:2$/m)
  end
end
