# frozen_string_literal: true

RSpec.describe "Beside another C extension", if: RUBY_PLATFORM.include?("linux") do
  before(:context) do
    @folder = Dir.mktmpdir("heapscope-extension")
    headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
    source = File.join(__dir__, "fixtures/other_extension.c")
    run_command("cc", "-shared", "-fPIC", *headers, source, "-o", "other_extension.so", chdir: @folder).check!
  end

  after(:context) { FileUtils.remove_entry(@folder) }

  let(:load_extension) { "require #{File.join(@folder, "other_extension").dump}" }

  %w[fiber VM/thread proc method binding set].each do |name|
    it "does not take its type #{name} for Ruby's own" do
      paths = ruby_json(<<~RUBY)
        #{load_extension}
        BOX = [Other.wrap(#{name.dump})]
        puts JSON.generate(HeapScope::Heap.capture.paths_to("Other::Wrapped").map(&:path))
      RUBY

      expect(paths).to eq(["BOX[*]"])
    end
  end

  describe "that leaves words on a machine stack" do
    # `source` defines `step`, which makes one more `Held`.
    def hunt(source)
      ruby_json(<<~RUBY)
        #{load_extension}
        class Held; end
        JOBS = Queue.new
        def wake(thread) = (JOBS << 1; Thread.pass until JOBS.empty? && thread.stop?)
        #{source}
        report = HeapScope.retention_test(cycles: 8, warmup: 2) { step }
        why = ObjectSpace.each_object(Held) { |held| break HeapScope.why(held).to_s }
        puts JSON.generate(verdict: report.verdict, text: report.to_s, why:)
      RUBY
    end

    { "a thread" => ["BOX = Thread.new { Other.litter(Held) { JOBS.pop } }", "wake(BOX)"],
      "a thread's running fiber" => ["BOX = Thread.new { Fiber.new { Other.litter(Held) { JOBS.pop } }.resume }",
                                     "wake(BOX)"],
      "a parked fiber" => ["BOX = Fiber.new { Other.litter(Held) { Fiber.yield } }", "BOX.resume"] }
      .each do |owner, (source, step)|
      it "shows what only those of #{owner} point to, and counts none of it" do
        result = hunt("#{source}\ndef step = (#{step}; nil)")

        expect(result).to include(verdict: "healthy", why: include(".<machine stack>")), result.values.join("\n")
      end
    end

    it "still counts what an Enumerable gathers in another thread" do
      result = hunt("BOX = Thread.new { loop.map { JOBS.pop && Held.new } }\ndef step = wake(BOX)")

      expect(result).to include(verdict: "leaking"), result[:text]
    end
  end

  it "gives up its sites, and survives a compaction, after a sweep that it could not see" do
    skip "this Ruby has no allocation hook" unless HeapScope::AllocationTracer.available?

    limitations = ruby_json(<<~RUBY)
      #{load_extension}
      hook = Other.sweeping_hook
      report = HeapScope.measure(track_allocations: true) do
        # A lazy sweep goes on for as long as it finds only empty pages, so each keeps some objects.
        $kept = Thread.new { Array.new(500_000) { Object.new }.each_slice(50).map(&:first) }.value
        GC.start(immediate_sweep: false)
        hook.enable { Object.new }
        3.times { GC.start }
        GC.compact
      end
      puts JSON.generate(report.limitations)
    RUBY

    expect(limitations).to include(/without telling the allocation hook/)
  end

  describe "a forked child that inherits a lock" do
    include_context "with an agent"

    it "is replaced by another" do
      with_app("#{load_extension}; #{limit(:TIME_LIMIT, 30)}; KEPT = Other.locking(1)") do |app|
        expect(heap_of(app.pid).paths_to("Other::Wrapped").map(&:path)).to eq(["KEPT"])
        expect(children_of(app.pid)).to be_empty
      end
    end

    it "is replaced after it has sent a part of its heap" do
      list = "LIST = 200_000.times.inject([Other.locking(3)]) { |rest, _| [rest] }"
      with_app("#{load_extension}; #{limit(:TIME_LIMIT, 30)}; #{list}") do |app|
        heap = heap_of(app.pid)
        expect(heap.paths_to("Other::Wrapped").map { [_1.path, _1.count] }).to match([[start_with("LIST"), 1]])
        expect(heap.object_count).to be_within(2).percent_of(heap_of(app.pid).object_count)
      end
    end

    it "is replaced until one has the allocator's counts, beside a thread that is always in malloc" do
      with_app("#{load_extension}; Other.churn") do |app|
        answers = Array.new(4) { JSON.parse(cli("memory", app.pid.to_s, "--json").stdout) }
        expect(answers.map { _1["unmeasured"] }).to all(be_empty)
      end
    end

    it "is given up before the time limit if each one does, and the client is told why" do
      with_app("#{load_extension}; #{limit(:TIME_LIMIT, 30)}; KEPT = Other.locking(99)") do |app|
        expect(capture(app.pid).stderr).to match(/waited for a lock.*--in-process/m)
        expect(children_of(app.pid)).to be_empty
      end
    end
  end
end
