# frozen_string_literal: true

RSpec.describe "a deadlock beside heapscope's threads" do
  include_context "with an agent"

  parts = {
    agent: "HeapScope::Agent.start", recorder: 'HeapScope::Recorder.start(dir: ARGV[0] + "/records")',
    monitor: "$monitor = HeapScope::Monitor.start(interval: 100)",
    writer: 'HeapScope.config.trace_dir = ARGV[0] + "/traces"; HeapScope.trace("a") {}'
  }
  let(:everything) { parts.values.join("\n") }

  # `later` signals the program from outside, once heapscope's threads have looked at it many times.
  let(:prelude) { <<~RUBY }
    require "socket"
    $stdout.sync = true
    Thread.report_on_exception = false
    HeapScope.const_get(:Standstill).module_eval { remove_const(:LOOK_EVERY); const_set(:LOOK_EVERY, 0.02) }
    def later(signal) = spawn("sleep 0.6; kill -\#{signal} \#{$$}")
    def socket = UNIXSocket.new("\#{ENV["HEAPSCOPE_AGENT_DIR"]}/agent-\#{$$}.sock")
    def answers? = socket.tap { _1.puts "?" }.read.include?("does not know")
    def outcome = begin; yield; :went_on; rescue Exception => e; e.message[/No live threads left/] || raise; end
  RUBY

  def output_of(source, env: {}) = run_ruby(prelude + source, Dir.pwd, env:, timeout: 30).check!.stdout

  parts.each do |name, start|
    it "is reported with the #{name} on, at its usual pace" do
      result = run_ruby("#{start}; Queue.new.pop", Dir.pwd, timeout: 30)

      expect(result).to exit_with(1).and have_attributes(stderr: include("No live threads left"))
    end
  end

  {
    "of two Mutexes" => <<~RUBY,
      a, b = Mutex.new, Mutex.new
      [[a, b], [b, a]].map { |x, y| Thread.new { x.lock; Thread.pass until y.locked?; y.lock } }.each(&:join)
    RUBY
    "after other threads have ended" => "3.times { Thread.new {}.join }; Queue.new.pop",
    "inside a request" => 'HeapScope.trace("b") { Thread.new { Thread.stop }.join }',
    "while a client watches" => '($client = socket).puts("heapscope/1 watch 100"); Queue.new.pop'
  }.each do |name, hang|
    it "is reported #{name}, with everything on" do
      skip "Ruby 3.1 cannot follow threads as they end" if RUBY_VERSION < "3.2" && name.include?("have ended")

      expect(output_of("#{everything}\nprint(outcome { #{hang} })")).to eq("No live threads left")
    end
  end

  it "is reported in a forked child, whatever happened in its parent", if: RUBY_VERSION >= "3.2" do
    expect(output_of(<<~RUBY)).to eq("No live threads left\n" * 2)
      #{everything}
      puts outcome { Queue.new.pop }
      Thread.new { sleep }
      Process.wait(fork { puts outcome { Queue.new.pop } })
    RUBY
  end

  # Ruby reports only one deadlock in a process, so the second wait is left to the signal.
  it "leaves every thread working when the program rescues it" do
    expect(output_of(<<~RUBY, env: { "HEAPSCOPE_TRACE_WINDOW" => "0.02" })).to eq("true\nHeapScope::Report\n")
      #{everything}
      outcome { Queue.new.pop }
      woken = Queue.new
      trap(:USR1) { woken << 1 }
      later(:USR1)
      woken.pop
      HeapScope.trace("b") {}
      sleep 0.01 until Dir[ARGV[0] + "/traces/*.json"].any? { File.read(_1).include?('"b"') }
      puts answers?, $monitor.stop.class
    RUBY
  end

  {
    "Thread.ignore_deadlock is set" => "Thread.ignore_deadlock = true",
    "its last working thread has ended" => "Thread.new { Thread.pass until Thread.main.stop? }",
    "its last working thread has raised" => "Thread.new { Thread.pass until Thread.main.stop?; raise }",
    "a thread sleeps" => "Thread.new { sleep }",
    "a thread waits for I/O" => "pipe = IO.pipe; Thread.new { pipe[0].read }"
  }.each do |name, setup|
    it "is not reported, as without heapscope, when #{name}" do
      expect(output_of(<<~RUBY)).to eq("went_on\ntrue\n")
        #{everything}
        woken = Queue.new
        trap(:USR1) { woken << 1 }
        later(:USR1)
        #{setup}
        puts outcome { woken.pop }, answers?
      RUBY
    end
  end

  { "for a Ractor" => "Ractor.new { sleep 0.5 }.then { _1.respond_to?(:take) ? _1.take : _1.value }",
    "for an M:N thread" => "Thread.new { sleep 0.5 }.join" }.each do |name, wait|
    it "is not suspected while the program waits #{name}" do
      env = { "RUBY_MN_THREADS" => ("1" if name.include?("M:N")) }

      expect(output_of("#{parts[:agent]}; #{wait}; print answers?", env:)).to eq("true")
    end
  end

  it "is not suspected while a thread that was handed a Mutex has yet to run" do
    expect(output_of(<<~RUBY)).to eq("[true, false]")
      threads = HeapScope.const_get(:AppThreads).new
      lock = Mutex.new.tap(&:lock)
      waiter = Thread.new { lock.lock }
      Thread.pass until waiter.stop?
      stuck = threads.method(:stuck?)
      print [stuck.call(waiter), lock.unlock && stuck.call(waiter)]
    RUBY
  end

  it "leaves no hook once the threads have stopped" do
    expect(output_of(<<~RUBY)).to eq("0")
      #{parts.values_at(:agent, :recorder, :monitor).join("\n")}
      [HeapScope::Agent, HeapScope::Recorder, $monitor].each(&:stop)
      print TracePoint.stat.values.sum(&:first)
    RUBY
  end
end
