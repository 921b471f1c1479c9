# frozen_string_literal: true

RSpec.describe "The hooks of malloc", :glibc, :hook do
  let(:layered) { Allocators.stand_in("layered_allocator") }

  def with_callers(source, env: Allocators::GLIBC)
    callers = LeakyExtension.build(File.join(__dir__, "fixtures/odd_callers.c"))
    ruby_json("#{LeakyExtension.loading}; require #{callers.dump}; #{source}", env:)
  end

  def about(bytes) = be_within(10).percent_of(bytes)

  shared_examples "an allocator" do
    it "counts each block once, in a peak and in a trace" do
      expect(with_callers(<<~RUBY, env:)).to match([about(30_000_000), about(60_000_000)])
        HeapScope.configure { _1.trace_rate = 1.0; _1.trace_bytes = true }
        def work = 3000.times { Leaky.churn(1, 5000); Leaky.lose(10_000) }
        peak = HeapScope.peak { work }
        HeapScope.trace("a") { work }
        puts JSON.generate([peak.bytes, HeapScope.traces.to_h[:endpoints].first.dig(:allocated_bytes, :max)])
      RUBY
    end

    # Each new file makes a table grow under the lock, and the old table's address may pass for a sampled block's.
    it "is not led back into a hook by the hook's own calls" do
      expect(with_callers(<<~'RUBY', env:)).to about(80_000_000)
        peak = HeapScope.peak do
          kept = Array.new(20_000) { "x" * 4000 }
          20.times { HeapScope.peak { 40.times { eval("Leaky.churn(1, 20_000)", nil, "file#{_1}.rb") } } }
          kept.clear
        end
        p peak.bytes
      RUBY
    end
  end

  Allocators::HOOKED.each do |allocator, environment|
    context("with #{allocator}", allocator) { it_behaves_like("an allocator") { let(:env) { environment } } }
  end

  context("with one that calls itself") { it_behaves_like("an allocator") { let(:env) { layered } } }

  it "read the stack of a library that has taken an unloaded one's addresses" do
    large, small = [32_000, 200].map do |bytes|
      LeakyExtension.build_text("frame#{bytes}", <<~C)
        void *ruby_xmalloc(unsigned long); void ruby_xfree(void *);
        int work(void) { volatile char frame[#{bytes}]; frame[0] = 1; ruby_xfree(ruby_xmalloc(2 << 20)); return frame[0]; }
      C
    end

    expect(with_callers(<<~RUBY)).to about(4 << 20)
      HeapScope.configure { _1.trace_rate = 1.0; _1.trace_bytes = true }
      HeapScope.trace("a") { #{[large, small]}.each { Odd.work_in(_1) } }
      p HeapScope.traces.to_h[:endpoints].first.dig(:allocated_bytes, :max)
    RUBY
  end

  it "pass on the calls of a signal handler that interrupts one" do
    expect(with_callers("p HeapScope.peak { Odd.signal_inside_hook; Leaky.lose(100_000_000) }.bytes", env: layered))
      .to about(100_000_000)
  end

  it "go on without a thread that stays inside one, and forget what was freed meanwhile" do
    expect(with_callers(<<~RUBY, env: layered)).to about(60_000_000)
      peak = HeapScope.peak do
        text = "x" * 40_000_000
        Odd.hold_inside_hook do
          text.clear
          Leaky.churn(500, 100_000)
          Process.wait(fork { exit! })
        end
        Leaky.lose(60_000_000)
      end
      p peak.bytes
    RUBY
  end

  it "are done without in a child that was forked while the list of libraries was locked" do
    expect(with_callers(<<~RUBY)).to eq(0)
      HeapScope.configure { _1.trace_rate = 1.0; _1.trace_bytes = true }
      def work = HeapScope.trace("a") { Leaky.churn(1, 5000) }
      work
      child = Odd.hold_list_of_libraries { fork { 2.times { work }; exit!(0) } }
      Thread.new { sleep 10; Process.kill(:KILL, child) }
      puts JSON.generate(Process.wait2(child).last.exitstatus)
    RUBY
  end

  # Before Ruby 3.3, a native thread waits three seconds for another Thread, and only then ends.
  it "do not ask Ruby about a thread that it has freed" do
    expect(with_callers(<<~RUBY)).to include(site: "(no line)", bytes: be >= 8 << 20)
      queue = Queue.new
      Array.new(50) { Thread.new { queue.pop; Odd.allocate_at_thread_end } }.tap { queue.close }.each(&:join).clear
      50.times { sleep 0.01 until Odd.held? }
      peak = HeapScope.peak do
        50.times { GC.start(full_mark: _1 == 0); Array.new(2000) { |i| "x" * (200 + (i % 800)) }; Odd.finish }
      end
      puts JSON.generate(peak.sites.first)
    RUBY
  end

  it "do not overflow a stack that is nearly full" do
    expect(with_callers("p HeapScope.peak { Odd.allocate_on_full_stack(900) }.bytes")).to be < 1_000_000
  end

  it "take little of a signal stack" do
    expect(with_callers("HeapScope.peak { p Odd.signal_stack_used }")).to be_between(1, 800)
  end
end
