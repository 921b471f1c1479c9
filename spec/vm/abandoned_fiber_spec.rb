# frozen_string_literal: true

RSpec.describe "A fiber that is abandoned while a native thread works for it" do
  # Collects the abandoned fiber, and has new ones fill the stack that it had. Then waits for the native thread.
  let(:helpers) { <<~RUBY }
    def working? = Dir["/proc/self/task/*/comm"].any? { (File.read(_1) rescue "") == "heapscope\\n" }
    def dive(depth) = depth.zero? ? Fiber.yield : [1].each { dive(depth - 1) }

    def reuse_stacks
      2.times { GC.start }
      $fibers = Array.new(8) { Fiber.new { dive(60) }.tap(&:resume) }
    end

    def finish
      sleep 0.01 while working?
      $fibers.each(&:resume)
      puts JSON.generate(finished: $fibers.none?(&:alive?))
    end
  RUBY

  # The first signal moves the analysis to a native thread, and a later one's handler leaves the fiber.
  let(:interrupted) { <<~RUBY }
    #{helpers}
    class Analyst < Fiber; end
    trap(:USR1) { Fiber.yield(:abandoned) if working? && !$left && ($left = true) }
    def send_signals = Thread.new { loop { Process.kill(:USR1, Process.pid); sleep 0.002 } }

    def abandon
      $chain = 2_000_000.times.reduce(nil) { |rest, _| [rest] }
      heap = HeapScope::Heap.capture
      $chain = nil
      GC.start
      HeapScope::Heap.capture.top_retainers(limit: 1)
      sender = send_signals
      analyst = Analyst.new { heap.top_retainers(limit: 1) }
      raise "the analysis was not interrupted" unless analyst.resume == :abandoned
      sender.kill
      analyst
    end
  RUBY

  before { skip "it finds the thread in /proc" unless RUBY_PLATFORM.include?("linux") }

  it "does no harm in the block that shows a file's progress" do
    found = ruby_json(<<~RUBY)
      #{helpers}
      File.mkfifo(pipe = File.join(__dir__, "pipe"))
      HeapScope::Heap.capture.save(saved = File.join(__dir__, "saved.heap"))
      writer = Thread.new { File.open(pipe, "wb") }
      Thread.new { Fiber.new { HeapScope.const_get(:HeapFile).read(pipe) { Fiber.yield } }.resume }.join
      reuse_stacks
      writer.value.tap { _1.write(File.binread(saved)) }.close
      finish
    RUBY

    expect(found).to eq(finished: true)
  end

  it "is kept if a signal handler left it during an analysis" do
    found = ruby_json(<<~RUBY)
      #{interrupted}
      Fiber.new { abandon && nil }.resume
      reuse_stacks
      abort "the fiber was collected" if ObjectSpace.each_object(Analyst).none?
      finish
    RUBY

    expect(found).to eq(finished: true)
  end

  it "is not kept once it has come back and finished" do
    count = ruby_json(<<~RUBY)
      #{interrupted}
      Fiber.new { abandon.resume && nil }.resume
      2.times { GC.start }
      puts ObjectSpace.each_object(Analyst).count
    RUBY

    expect(count).to eq(0)
  end

  it "has its analysis stopped before the exit frees the heap that it reads" do
    found = ruby_json(<<~RUBY)
      at_exit { sleep 0.05; puts JSON.generate(working: working?) }
      #{interrupted}
      Fiber.new { abandon && nil }.resume
    RUBY

    expect(found).to eq(working: false)
  end
end
