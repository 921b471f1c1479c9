# frozen_string_literal: true

RSpec.describe "traces from the VM's own counter", if: RUBY_VERSION >= "3.3" do
  # At this rate no request is chosen, so nothing here rests on the hook's allowance.
  def counted(source, rate: 1e-9, env: {})
    ruby_json(<<~RUBY, env:)
      HeapScope.config.trace_rate = #{rate.inspect}
      def make(count) = count.times { Object.new }
      def lists(count) = count.times { [] }
      def trace(name, &) = HeapScope.trace(name, &)
      def span(name, &) = HeapScope.span(name, &)
      def made = GC.stat(:total_allocated_objects).then { |before| yield; GC.stat(:total_allocated_objects) - before }
      def figures(name) = HeapScope.traces[name].to_h.slice(:requests, :traced_requests, :allocations)
      def lines(name) = HeapScope.traces[name].sites.to_h { [_1[:site][/\\d+\\z/], _1[:allocations]] }
      def saved = "\#{__dir__}/traces.json".then { HeapScope.traces.save(_1) && JSON.load_file(_1) }
      puts JSON.generate(begin #{source} end)
    RUBY
  end

  it "counts every request at the default setting, and shows a rare heavy one with its line" do
    figures, lines, text = counted(<<~RUBY, rate: nil)
      300.times { |turn| trace("page") { make(20_000); lists(880_000) if turn == 250 } }
      [figures("page"), lines("page"), HeapScope.traces.to_text]
    RUBY

    expect(figures).to match(requests: 300, traced_requests: 300,
                             allocations: include(p50: be_within(2).percent_of(20_000), max: be_within(9).of(900_000)))
    # If the heavy one is picked by chance, its first 5,000 lists stand for those of up to 63 requests.
    expect(lines).to match("2": be_within(10).percent_of(20_000), "3": be_within(50).percent_of(880_000 / 300))
    expect(text).to match(/ Max .*^page .* 900,00\d /m)
  end

  it "gives no line the objects of a heavy request that the hook never saw" do
    lines = counted(<<~RUBY)
      GC.disable
      10.times { |turn| trace("page") { make(1000); lists(200_000) if turn == 9 } }
      lines("page")
    RUBY

    expect(lines.values.sum).to be < 21_000 * 0.25
  end

  { "threads" => {}, "M:N threads" => { "RUBY_MN_THREADS" => "1" } }.each do |kind, env|
    it "is exact for #{kind} that sleep, wait for IO and are preempted" do
      result = counted(<<~RUBY, env:)
        reader, writer = IO.pipe
        noise = Thread.new { loop { make(1000) } }
        waits = [-> { sleep 0.001 }, -> { Thread.pass }, -> { reader.wait_readable(0.001) }]
        waits.each(&:call)
        work = ->(index) { span("a") { make(1000 * index); waits[index - 1].call; make(7) }; span("b") { make(50) } }
        (1..3).map { |index| Thread.new { 6.times { trace("t\#{index}") { work[index] } } } }.each(&:join)
        noise.kill
        (1..3).map { |index| HeapScope.traces["t\#{index}"].spans.map(&:allocations) }
      RUBY

      expect(result).to match((1..3).map { [be_within(1).of((1000 * _1) + 7), be_within(0.5).of(50)] })
    end
  end

  it "counts what GC.stat does, and the threads that a request starts" do
    own, expected, with_thread = counted(<<~RUBY)
      work = -> { JSON.parse(JSON.generate(Array.new(300) { { id: _1, name: "n\#{_1}" } })) }
      8.times { trace("warm", &work) && trace("fans") { Thread.new { span("part") { make(900) } }.join } }
      expected = Array.new(2) { made(&work) }.last
      6.times { trace("json", &work) }
      [figures("json")[:allocations][:max], expected, HeapScope.traces["fans"].spans[0].allocations]
    RUBY

    expect([own, with_thread]).to match([be_within(2).of(expected), be_within(0.5).of(900)])
  end

  it "does not count the objects that a compaction moves" do
    result = counted(<<~RUBY)
      6.times do
        $kept = Array.new(60_000) { "s\#{_1}" }.each_slice(3).map(&:last)
        trace("compacts") { GC.compact }
      end
      [figures("compacts")[:allocations][:max], GC.stat(:total_moved_objects)]
    RUBY

    expect(result).to match([be < 50, be > 10_000])
  end

  it "drops the count of a request that a Ractor ran beside, and counts again afterwards" do
    result = counted(<<~RUBY)
      Warning[:experimental] = false
      finish = ->(ractor) { ractor.respond_to?(:value) ? ractor.value : ractor.take }
      trace("beside") { finish[Ractor.new { 5000.times { [] } }]; sleep 0.001 until Ractor.count == 1 }
      trace("after") { make(100) }
      [figures("beside")[:allocations], figures("after")[:allocations][:max], HeapScope.traces.to_h[:notes]]
    RUBY

    expect(result).to match([nil, be_between(100, 110), [/all Ractors together/]])
  end

  it "takes the hook out while a watched request waits, and puts it back as that goes on" do
    file, lines = counted(<<~RUBY)
      go = Queue.new
      waiting = Thread.new { trace("waits") { go.pop; lists(50_000) } }
      Thread.pass until waiting.stop?
      make(100_000)
      go << 1
      waiting.join
      [saved, lines("waits")]
    RUBY

    expect(file.dig(:endpoints, :waits, :first, :unwatched).to_i).to be < 100
    expect(lines).to include("3": be > 49_000)
  end

  it "counts every request of a forked worker, but beside another gem's hook only if its parent had prepared" do
    subscriber = LeakyExtension.build_text("subscriber", <<~C)
      void *rb_internal_thread_add_event_hook(void *, unsigned, void *);
      static void ignore(void) {}
      void Init_subscriber(void) { rb_internal_thread_add_event_hook(ignore, 31, 0); }
    C
    result = counted(<<~RUBY)
      in_child = -> { IO.popen("-") { |io| io ? io.read.to_i : (9.times { trace("a") { nil } }; print figures("a")[:traced_requests]; $stdout.flush; exit!) } }
      [in_child.call, require(#{subscriber.dump}) && in_child.call, HeapScope::Traces::Middleware.new(nil) && in_child.call]
    RUBY

    expect(result).to eq([9, 0, 9])
  end

  it "gives each line its share, though half of an endpoint's paths never come again" do
    lines = counted(<<~RUBY, rate: 0.5)
      app = HeapScope::Traces::Middleware.new(->(env) { env["PATH_INFO"].end_with?("hot") ? make(500) : lists(500); [200, {}, []] })
      ("aaaa"..).first(10_000).product(%w[hot]).flatten.each { app.call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/items/\#{_1}") }
      lines("GET /items/*")
    RUBY

    expect(lines).to include("2": be_within(100).of(250), "3": be_within(100).of(250))
  end

  it "has the hook on for a small part of the objects, and estimates lines and slots from that" do
    file, lines, bytes = counted(<<~RUBY, rate: 1.0)
      HeapScope.config.trace_bytes = true
      wide = -> { 500.times { Array.new(15) } }
      600.times { trace("page") { make(3000); span("a") { wide.call }; lists(1000) } }
      [saved, lines("page"), HeapScope.traces["page"].spans[0].allocated_bytes]
    RUBY
    page = file.dig(:endpoints, :page)

    expect(page[:unwatched].fdiv(page.dig(:allocations, :sum))).to be_between(0.85, 0.97)
    expect(lines).to include("2": be_within(10).percent_of(3000), "3": be_within(20).percent_of(1000))
    expect(bytes).to be_within(1).percent_of(500 * 160)
  end
end
