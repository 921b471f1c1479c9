# frozen_string_literal: true

RSpec.describe "A stack overflow in C under the allocation hook", :hook, if: RUBY_PLATFORM.include?("linux") do
  before(:context) do
    @folder = Dir.mktmpdir("heapscope-stack")
    headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").map { "-I#{_1}" }
    source = File.join(__dir__, "fixtures/deep_stack.c")
    run_command("cc", "-shared", "-fPIC", "-Wl,-z,now", *headers, source, "-o", "deep_stack.so", chdir: @folder).check!
  end

  after(:context) { FileUtils.remove_entry(@folder) }

  # `overflows?` makes an object with `room` bytes of stack left. Ruby by itself crashes if a GC starts there, or
  # while it raises the error, so one is run just before. `state` is what a jump out of the hook would leave changed.
  def deep(source, **options)
    ruby_json(<<~RUBY, timeout: 30, **options)
      require #{File.join(@folder, "deep_stack").dump}
      HeapScope.config.trace_rate = 1.0
      def overflows_at?(address)
        GC.start(full_mark: false)
        DeepStack.allocate_at(address)
        false
      rescue SystemStackError
        true
      end
      def stack_end = Thread.current[:stack_end] ||= overflows_at?(0) && DeepStack.stack_end
      def overflows?(room) = overflows_at?(stack_end + room)
      def state
        calls = 0
        TracePoint.new(:c_call) { calls += 1 }.enable { 1.itself }
        HeapScope.trace("afterwards") { 100.times { Object.new } }
        { trace_points: calls > 0, counted: HeapScope.traces["afterwards"].allocations&.fetch(:max) }
      end
      puts JSON.generate(begin #{source} end)
    RUBY
  end

  let(:unharmed) { { trace_points: true, counted: 100 } }

  places = { "the main thread" => "work.call", "another thread" => "Thread.new(&work).value",
             "a fiber" => "Fiber.new(&work).resume" }
  places.each do |place, start|
    it "is a SystemStackError wherever in an allocation the stack of #{place} ends" do
      found = deep(<<~RUBY)
        work = proc do
          # The hook is on for all of an endpoint's first request.
          outcomes = [*0.step(1024, 16), *2560.step(4096, 32)].map { |room| HeapScope.trace("at \#{room}") { overflows?(room) } }
          [outcomes.chunk(&:itself).map(&:first), state]
        end
        #{start}
      RUBY

      expect(found).to eq([[true, false], unharmed])
    end
  end

  { "sites are recorded" => "HeapScope::AllocationTracer.with_tracing", "a peak is measured" => "HeapScope.peak" }
    .each do |job, call|
    it "is a SystemStackError while #{job}" do
      found = deep(<<~RUBY)
        Thread.new do
          outcomes = []
          0.step(640, 64) { |room| #{call} { outcomes << overflows?(room) } }
          [outcomes.uniq, state]
        end.value
      RUBY

      expect(found).to eq([[true], unharmed])
    end
  end

  it "is a SystemStackError in a hook that outlasts another, and in a forked child" do
    found = deep(<<~RUBY)
      stack_end # Finding it is an overflow, which would stop the hook.
      0.step(640, 64).map do |room|
        HeapScope::AllocationTracer.with_tracing do
          HeapScope.trace("shorter") { nil }
          Process.wait2(fork { exit!(overflows?(room)) }).last.success?
        end
      end.uniq
    RUBY

    expect(found).to eq([true])
  end

  it "gives the program its whole stack back once the hook is off" do
    found = deep(<<~RUBY)
      [overflows?(2560), HeapScope.trace("deep") { overflows?(2560) }, overflows?(2560)]
    RUBY

    expect(found).to eq([false, true, false])
  end
end
