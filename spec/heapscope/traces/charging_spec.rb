# frozen_string_literal: true

RSpec.describe "which request a trace charges", :hook do
  def served(source, rate: 1.0, env: {})
    ruby_json(<<~RUBY, env:)
      HeapScope.configure { _1.trace_rate = #{rate}; _1.trace_bytes = true }
      KEPT = []
      def make(count) = count.times { Object.new }
      def keep(megabytes) = KEPT << ("x" * (megabytes << 20))
      def trace(name, &) = HeapScope.trace(name, &)
      def get(name, &app) = HeapScope::Traces::Middleware.new(app, name: ->(_) { name }).call({})
      def body(name, body) = get(name) { [200, {}, body] }[2]
      def objects = HeapScope.traces.endpoints.to_h { [_1.name, _1.allocations[:max]] }
      def growth = HeapScope.traces.endpoints.to_h { [_1.name, _1.rss_growth[:max] >> 20] }
      def counts = HeapScope.traces.endpoints.to_h { [_1.name, _1.requests] }
      puts JSON.generate(begin #{source} end)
    RUBY
  end

  def about(count) = be_between(count, count + 40)
  def megabytes(count) = be_within(6).of(count)

  describe "a streamed body" do
    it "is its request's, however it is read, and the server's work between is not" do
      expect(served(<<~RUBY)).to match(each: about(3000), call: about(1000), pulled: about(3000), moved: about(3000))
        rows = Enumerator.new { |out| 3.times { make(1000); out << "row" } }
        bodies = %w[each pulled moved].map { body(_1, rows) } << body("call", ->(stream) { make(1000); stream << "row" })
        make(5000)
        bodies[0].each { nil }
        bodies[1].to_enum.then { |chunks| loop { chunks.next; make(5000) } }
        Thread.new { bodies[2].each { nil } }.join
        bodies[3].call([])
        bodies.each(&:close)
        objects
      RUBY
    end

    it "has the body's methods and no others, and passes on its error and its close" do
      expect(served(<<~RUBY)).to eq([[true, false, false, false], [false, true], %w[a], true, 1, { a: 2, b: 1, c: 1 }])
        error, closes = IOError.new, 0
        failing = Object.new
        failing.define_singleton_method(:each) { raise error }
        failing.define_singleton_method(:close) { closes += 1 }
        listed = Struct.new(:to_ary).new(%w[a])
        first, second = body("a", failing), body("b", ->(_) {})
        answers = [%i[each call to_ary to_path].map { first.respond_to?(_1) }, %i[each call].map { second.respond_to?(_1) }]
        answers << body("c", listed).to_ary << (first.each { nil } rescue $!).equal?(error)
        [first, second, body("a", [].each)].each(&:close)
        answers << closes << counts
      RUBY
    end

    it "is not wrapped if the server has its own way to send it" do
      expect(served(<<~RUBY)).to eq([[true] * 5, { raw: 5 }])
        require "stringio"
        responses = [[200, {}, File.open(__FILE__)], [200, {}, StringIO.new], [101, {}, ->(_) {}], [-1, {}, [].each],
                     [200, { "rack.hijack" => ->(_) {} }, [].each]]
        [responses.map { |response| get("raw") { response }.equal?(response) }, counts]
      RUBY
    end

    it "keeps no trace open for ever" do
      expect(served(<<~RUBY)).to match(events: about(1000), unread: about(0), next: 0)
        HeapScope::Traces::Middleware
        HeapScope.const_get(:Tracing)::StreamedBody.tap { _1.send(:remove_const, :MAX_SECONDS) }.const_set(:MAX_SECONDS, 0)
        events = body("events", Enumerator.new { |out| loop { make(1000); out << "tick" } }).to_enum
        events.next
        unread = body("unread", [].each)
        trace("next") { nil }
        3.times { events.next }
        unread.close
        objects
      RUBY
    end
  end

  describe "a thread" do
    it "is charged to the request that started it, under the span that did, however it ends", :glibc do
      result = served(<<~RUBY)
        Thread.report_on_exception = false
        trace("fans") do
          HeapScope.span("out") do
            Array.new(4) { Thread.new { HeapScope.span("part") { 5.times { make(200); Thread.pass } } } }.each(&:join)
          end
          Class.new(Thread).new { Thread.new { make(300); "x" * 20_000_000 }.join }.join
          Thread.new { make(700); raise "lost" }.join rescue nil
        end
        out = HeapScope.traces["fans"].spans[0]
        [objects["fans"], out.allocations, out.children.map { _1.to_a.first(3) }, HeapScope.traces["fans"].allocated_bytes[:max]]
      RUBY

      # From Ruby 3.3, each thread also takes a stack of 1 MB from malloc.
      expect(result).to match([be_between(5000, 5080), about(4000), [["part", 4, 4000]], be_between(2.02e7, 2.8e7)])
    end

    it "is let go when that request ends, and keeps its own requests" do
      expect(served(<<~RUBY)).to match(starts: about(100), own: 500, later: about(0))
        jobs, done = Queue.new, Queue.new
        run = ->(&job) { jobs << job; done.pop }
        trace("starts") do
          Thread.new { loop { done << jobs.pop.call } }
          run.call { make(100) }
          run.call { trace("own") { make(500) } }
        end
        trace("later") { run.call { make(9000) } }
        objects
      RUBY
    end
  end

  describe "growth of RSS", :glibc do
    [0.0, 1.0].each do |rate|
      it "goes to the fiber or the body that took the memory, at a rate of #{rate}" do
        expect(served(<<~RUBY, rate:)).to match(ping: 0, export: megabytes(30), stream: megabytes(30))
          ping, export = Fiber.new { trace("ping") { Fiber.yield } }, Fiber.new { trace("export") { keep(30) } }
          [ping, export, ping].each(&:resume)
          body("stream", Enumerator.new { keep(30) }).each { nil }
          growth
        RUBY
      end
    end

    it "goes to the fiber that took it, though its neighbour begins later and ends first" do
      expect(served(<<~RUBY, rate: 0.0, env: { "RUBY_YJIT_ENABLE" => nil })).to match(ping: 0, export: megabytes(30))
        ping = Fiber.new { trace("ping") { Fiber.yield } }
        export = Fiber.new { trace("export") { Fiber.yield; keep(30); Fiber.yield } }
        [export, ping, export, ping, export].each(&:resume)
        growth
      RUBY
    end

    it "includes a thread's that the request started" do
      expect(served('trace("export") { Thread.new { keep(30) }.join }; growth')).to match(export: megabytes(30))
    end
  end

  it "charges none for what YJIT allocates, whether that starts with the process or later", :glibc, :yjit do
    starts = [["", nil], ["", "1"], *([["RubyVM::YJIT.enable", nil]] if RUBY_VERSION >= "3.3")]
    plain, *compiling = starts.map do |start, enabled|
      served(start + <<~'RUBY', env: { "RUBY_YJIT_ENABLE" => enabled })

        page = Class.new do
          300.times { class_eval "def part#{_1}(a) = (h = { a: a, b: a.to_s }; h[:a].odd? ? h[:b].size : [a, 1].max)" }
          class_eval "def render(n) = [#{Array.new(300) { "part#{_1}(n)" }.join(", ")}]"
        end.new
        60.times { |n| trace("page") { page.render(n); "x" * 50_000 } }
        HeapScope.traces["page"].allocated_bytes[:mean]
      RUBY
    end

    expect(compiling).to all(be_within(RUBY_VERSION < "3.3" ? 20 : 1).percent_of(plain))
  end
end
