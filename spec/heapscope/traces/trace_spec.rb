# frozen_string_literal: true

RSpec.describe "HeapScope.trace" do
  # Each program has a process of its own, so it starts with no traces and can crash alone.
  def traced(source, **options)
    ruby_json(<<~RUBY, **options)
      HeapScope.config.trace_rate = 1.0
      def make(count) = count.times { Object.new }
      def trace(name, &) = HeapScope.trace(name, &)
      def span(name, &) = HeapScope.span(name, &)
      def counts(name) = HeapScope.traces[name].spans.to_h { [_1.name, _1.allocations] }
      puts JSON.generate(begin #{source} end)
    RUBY
  end

  it "gives the block's value, and runs a span outside a trace" do
    expect([HeapScope.trace("value") { HeapScope.span(:inner) { 7 } }, HeapScope.span("alone") { 8 }]).to eq([7, 8])
  end

  it "names what is wrong with its arguments" do
    expect { HeapScope.trace("no block") }.to raise_error(ArgumentError, /trace needs a block/)
    expect { HeapScope.span(3) { nil } }.to raise_error(ArgumentError, /name must be/)
  end

  it "ends the trace however the block does, and leaves its exception and its thread as they were" do
    result = traced(<<~RUBY)
      error = (raise "outer" rescue (trace("ends") { span("a") { raise IOError, "theirs", cause: nil } } rescue $!))
      catch(:out) { trace("ends") { throw :out } }
      thread = Thread.new { trace("ends") { sleep } }
      Thread.pass until thread.stop?
      thread.kill.join
      [error.message, error.cause, HeapScope.traces["ends"].requests, Thread.current.keys]
    RUBY

    expect(result).to eq(["theirs", nil, 3, []])
  end

  it "counts and times every request, and traces none at a rate of 0" do
    result = traced(<<~RUBY)
      HeapScope.config.trace_rate = 0
      3.times { trace("quiet") { span("a") { sleep 0.01; GC.start } } }
      HeapScope.traces["quiet"].to_h.except(:root)
    RUBY

    expect(result).to include(requests: 3, traced_requests: 0, allocations: nil, duration_ms: include(p50: be >= 10),
                              gc_ms: include(mean: be_positive))
  end

  it "keeps durations and says why there are no counts beside a Ractor" do
    result = traced(<<~RUBY)
      Warning[:experimental] = false
      Ractor.new { sleep }
      trace("unsafe") { span("nap") { sleep 0.01 } }
      [HeapScope.traces["unsafe"].spans[0].to_h, HeapScope.traces.to_h[:notes]]
    RUBY

    expect(result).to match([include(allocations: nil, duration_ms: be >= 10), [/Ractor|can crash Ruby/]])
  end

  it "has no count if a dead Ractor stopped the hook and another hook woke it", :hook, if: RUBY_VERSION < "3.3" do
    result = traced(<<~RUBY)
      Warning[:experimental] = false
      GC.disable
      Thread.new { Ractor.new { 1 }.take }.join
      sleep 0.01 until Ractor.count == 1
      trace("gap") { GC.start; 1000.times { Object.new }; HeapScope::AllocationTracer.with_tracing { nil } }
      [HeapScope.traces["gap"].allocations&.fetch(:max)]
    RUBY

    expect(result).to match([be_nil.or(be >= 1000)])
  end

  it "leaves YJIT's code in place, and still keeps fibers apart", :hook, :yjit do
    result = traced(<<~RUBY, env: { "RUBY_YJIT_ENABLE" => "1" })
      def sum(count) = count + 1
      def compiled
        return -RubyVM::YJIT.runtime_stats.fetch(:invalidation_count, 0) if RUBY_VERSION >= "3.2"

        RubyVM::YJIT.blocks_for(RubyVM::InstructionSequence.of(method(:sum))).size
      end
      fiber = Fiber.new { trace("paused") { span("work") { 3.times { make(100); Fiber.yield } } } }
      100.times { sum(_1) + compiled }
      trace("loads what it needs") { nil } if RUBY_VERSION >= "3.2"
      before = compiled
      4.times { fiber.resume; make(777) }
      [compiled - before, counts("paused")]
    RUBY

    expect(result).to eq([0, { work: 300 }])
  end

  context "where the hook is safe", :hook do
    threads = <<~RUBY
      4.times { |i| Thread.new { loop { i.even? ? make(500) : trace("other") { make(500) }; Thread.pass } } }
      work = ->(hundreds) { hundreds.times { make(100); Thread.pass } }
      Thread.new { 3.times { trace("page") { span(:small) { work[10] }; span(:large) { work[50] } } } }.join
      [counts("page"), HeapScope.traces["page"].allocations]
    RUBY

    { "threads" => {}, "M:N threads" => { "RUBY_MN_THREADS" => "1" } }.each do |kind, env|
      it "counts exactly beside four other #{kind}", if: env.empty? || RUBY_VERSION >= "3.3" do
        expect(traced(threads, env:))
          .to eq([{ small: 1000, large: 5000 }, { mean: 6000, p50: 6000, p95: 6000, max: 6000 }])
      end
    end

    it "keeps two interleaved fibers apart, and from the fiber that runs them" do
      result = traced(<<~RUBY)
        fibers = { "a" => 100, "b" => 500 }.map do |name, count|
          Fiber.new { trace(name) { span("work") { 10.times { make(count); Fiber.yield } } } }
        end
        11.times { fibers.each { |fiber| fiber.resume; make(777) } }
        [counts("a"), counts("b")]
      RUBY

      expect(result).to eq([{ work: 1000 }, { work: 5000 }])
    end

    it "keeps fibers apart that transfer, as a scheduler's do" do
      result = traced(<<~RUBY)
        root = Fiber.current
        fibers = %w[a b].map { |name| Fiber.new { trace(name) { span("work") { 10.times { make(100); root.transfer } } } } }
        11.times { fibers.each { |fiber| fiber.transfer; make(777) } }
        [counts("a"), counts("b")]
      RUBY

      expect(result).to eq([{ work: 1000 }] * 2)
    end

    it "counts an Enumerator's fiber toward whichever trace drives it" do
      result = traced(<<~RUBY)
        inner = Enumerator.new { |out| loop { make(1000); out << 1 } }
        outer = Enumerator.new { |out| loop { inner.next; make(1000); out << 1 } }
        outer.next
        { "a" => 1, "b" => 3 }.each { |name, turns| trace(name) { span("drive") { turns.times { outer.next } } }; outer.next }
        [counts("a"), counts("b")]
      RUBY

      expect(result).to match([{ drive: be_within(10).of(2000) }, { drive: be_within(30).of(6000) }])
    end

    it "does not count the driver of an Enumerator toward a trace that began inside it" do
      result = traced(<<~RUBY)
        body = Enumerator.new { |out| trace("body") { span("work") { 3.times { make(100); out << 1 } } }; out << 1 }
        4.times { body.next; make(5000) }
        counts("body")
      RUBY

      expect(result).to match(work: be_within(10).of(300))
    end

    it "folds repeated spans, nests traces, and gives means for each request" do
      result = traced(<<~RUBY)
        [10, 30].each { |rows| trace("list") { make(5); trace("view") { make(7); rows.times { span(:sql) { make(3) } } } } }
        view = HeapScope.traces["list"].spans.first
        [HeapScope.traces.endpoints.map(&:name), *[view, *view.children].map { _1.to_a.first(4) }]
      RUBY

      expect(result).to eq([["list"], ["view", 1, 67, 7], ["sql", 20, 60, 60]])
    end

    # About 8,000 samples give each count a standard deviation of 200.
    it "estimates each line and its classes, with the app's line beside a library's" do
      result = traced(<<~RUBY)
        require "shellwords"
        200.times do
          trace("lines") do
            10_000.times do
              3.times { Object.new }
              [].clear
            end
            span(:library) { 500.times { Shellwords.split("a b c") } }
          end
        end
        [HeapScope.traces["lines"].root.sites, HeapScope.traces["lines"].spans[0].sites[0]]
      RUBY

      expect(result[0]).to match([include(site: /program\.rb:10\z/, classes: { Object: be_within(1500).of(30_000) }),
                                  include(site: /program\.rb:11\z/, classes: { Array: be_within(1500).of(10_000) })])
      expect(result[1]).to include(site: /shellwords\.rb:\d+\z/, app_sites: include(/program\.rb:13/))
    end

    it "traces fewer requests as they use up trace_overhead", if: RUBY_VERSION < "3.3" do
      result = traced(<<~RUBY)
        HeapScope.config.trace_rate = nil
        300.times { trace("busy") { make(20_000) } }
        HeapScope.traces["busy"].to_h.slice(:requests, :traced_requests, :allocations)
      RUBY

      expect(result).to match(requests: 300, traced_requests: be_between(5, 200), allocations: include(mean: 20_000))
    end

    it "starts a forked child from nothing" do
      result = traced(<<~RUBY)
        trace("parent") { make(1) }
        reader, writer = IO.pipe
        trace("forks") { Process.wait(fork { trace("child") { span("a") { make(9) } }; writer.puts JSON.generate([HeapScope.traces.endpoints.map(&:name), counts("child")]) }) }
        [JSON.parse(reader.gets), HeapScope.traces.endpoints.map(&:name).sort]
      RUBY

      expect(result).to eq([[["child"], { a: 9 }], %w[forks parent]])
    end

    it "stays exact through compaction, GC.stress and reloaded code" do
      result = traced(<<~RUBY)
        GC.auto_compact = true
        20.times do |turn|
          Object.send(:remove_const, :Page) if turn.positive?
          eval("class Page; def call = 50.times { Page.new }; end", binding, "page\#{turn}.rb")
          page = Page.new
          trace("reload") { GC.compact; GC.stress = turn < 3; span("call") { page.call }; GC.stress = false }
        end
        [counts("reload"), HeapScope.traces["reload"].spans[0].sites.flat_map { _1[:classes].keys }.uniq]
      RUBY

      # From Ruby 3.3, the later turns also count the two caches that each new class needs.
      expect(result).to match([{ call: RUBY_VERSION < "3.3" ? 50 : be_between(50, 53) }, include("Page")])
    end
  end
end
