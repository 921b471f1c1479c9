# frozen_string_literal: true

RSpec.describe "a process that is attached to" do
  include_context "with a plain program"

  # On SIGUSR2 it writes all that it can see of itself.
  let(:mirror) do
    <<~RUBY
      require "json"
      $caught = []
      %w[CHLD CONT HUP PIPE TRAP URG].each { |name| trap(name) { $caught << name } }
      trap("USR2") do
        hooks = TracePoint.stat.values.sum(&:first)
        seen = { constants: Object.constants.sort, features: $LOADED_FEATURES, path: $LOAD_PATH, env: ENV.to_h.hash,
                 globals: global_variables.sort, threads: Thread.list.size, gems: Gem.loaded_specs.keys, hooks:,
                 methods: [Object, Process.singleton_class, Thread, IO].map { _1.ancestors.size + _1.instance_methods.size },
                 caught: $caught, signals: File.read("/proc/self/status").scan(/^Sig(?:Ign|Cgt).*(\\h{8})$/) }
        File.write("seen-\#{Process.pid}", "\#{JSON.generate(seen)}\n", mode: "a")
      end
    RUBY
  end

  def seen_by(app, pid = app.pid)
    count = app.json_lines("seen-#{pid}").size
    Process.kill(:USR2, pid)
    app.await("a look at itself") { app.json_lines("seen-#{pid}")[count] }
  end

  # The guest ends a moment after its command.
  def expect_no_trace(app, before, pid = app.pid)
    app.await("the guest to leave") do
      sockets_of(pid).empty? && seen_by(app, pid).slice(:threads, :hooks) == before.slice(:threads, :hooks)
    end
    expect(seen_by(app, pid)).to eq(before)
    expect(status_of(pid, "TracerPid")).to eq("0")
  end

  it "can see no change afterwards, and has no socket, hook or patched slot of ours" do
    with_program(mirror, main: leak) do |app|
      before = Array.new(2) { seen_by(app) }.last
      expect(leaks_of(app.pid)[:holders]).to match([include(path: "Audit::LOG")])

      expect_no_trace(app, before)
      expect(slots_of_ours(app.pid)).to eq(0)
      expect(app.output).to eq("ready\n")
    end
  end

  it "forks a child that has nothing of ours, while lines are recorded" do
    with_program("#{mirror}; trap('USR1') { $fork = true }",
                 main: "sleep 0.01 until $fork\nwarn \"child \#{Process.pid}\" unless fork\nsleep") do |app|
      before = Array.new(2) { seen_by(app) }.last
      with_server(attacher(app.pid, <<~RUBY)) do |command|
        socket = connect
        ["heapscope/1 watch 600\n", "heapscope/1 record\n"].each { socket.write(_1) && socket.gets("}\n") }
        warn "recording"
        sleep
      RUBY
        command.await_output("recording")
        expect(slots_of_ours(app.pid)).to be_positive unless RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)
        Process.kill(:USR1, app.pid)
        child = app.await("its child") { app.output[/child (\d+)/, 1] }.to_i
        expect_no_trace(app, before, child)
        expect([sockets_of(app.pid).size, slots_of_ours(child)]).to eq([1, 0])
      ensure
        Process.kill(:KILL, -app.pid)
      end
    end
  end

  { "is busy" => "nil while true", "sleeps" => "sleep", "sleeps for a time" => "sleep 600",
    "reads" => "READ, WRITE = IO.pipe; READ.read(1)", "selects" => "READ, WRITE = IO.pipe; IO.select([READ])",
    "pops" => "Thread.new { sleep 600 }; Queue.new.pop", "joins a busy thread" => "Thread.new { nil while true }.join",
    "is in a fiber" => "Fiber.new { sleep }.resume" }.each do |state, source|
    it "answers while it #{state}, and goes on doing so" do
      with_program(main: "#{source}\nwarn 'woken'") do |app|
        expect(memory_of(app.pid)).to be_an_answer
        expect(app.output).to eq("ready\n")
      end
    end
  end

  it "goes on waiting for a trap, which Ruby would call a deadlock if it looked again" do
    setup = "QUEUE = Queue.new; trap('USR1') { QUEUE << 1 }\n" \
            "Thread.new { sleep 0.01 until Thread.main.to_s.include?('forever'); warn 'alone' }"
    with_program(setup, main: "QUEUE.pop\nwarn 'woken'\nsleep") do |app|
      app.await_output("alone")
      expect(memory_of(app.pid)).to be_an_answer
      expect(leaks_of(app.pid, "--every", "1")).to include(holders: [])
      Process.kill(:USR1, app.pid)
      app.await_output("woken")
    end
  end

  # It counts what it is sent, and checks sums that live in its floating-point registers.
  let(:counter) do
    <<~RUBY
      Poke = Class.new(StandardError)
      signals = Queue.new
      trap("USR1") { signals << 1 }
      trap("TERM") { $ending = true }
      sum = -> { (1..2000).sum { Math.sqrt(_1) } }
      expected = sum.call
      caught = Queue.new
      sender = Thread.new do
        until $ending
          Process.kill(:USR1, Process.pid) && signals.pop
          Thread.main.raise(Poke) || caught.pop
        end
      end
      Thread.handle_interrupt(Poke => :never) do
        warn "counting"
        while sender.alive?
          begin
            Thread.handle_interrupt(Poke => :immediate) { abort "a wrong sum" unless sum.call == expected; sleep 0.001 }
          rescue Poke
            caught << 1
          end
        end
      end
      warn "nothing was lost"
    RUBY
  end

  it "loses no signal and no exception, however its commands are killed" do
    with_program(main: "Thread.handle_interrupt(StandardError => :never) do\n#{counter}\nend") do |app|
      app.await_output("counting")
      run_command(*attacher(app.pid, <<~RUBY)).check!
        random = Random.new(#{RSpec.configuration.seed})
        hello = -> { connect.then { _1.write("hello\n") && _1.read.tap { |text| abort text unless text.include?("error") } } }
        Integer(ENV.fetch("ATTACH_KILLS", 60)).times do
          child = fork { loop(&hello) }
          sleep random.rand(0.03)
          Process.kill(:KILL, child)
          abort "a command failed" unless Process.wait2(child).last.signaled?
        end
        hello.call
      RUBY
      expect(memory_of(app.pid)).to be_an_answer
      app.stop
      expect(app.output).to eq("ready\ncounting\nnothing was lost\n")
    end
  end

  it "exits as it would have, whenever that is" do
    source = "HELD = Array.new(300_000) { Object.new }; puts; $stdout.flush; sleep rand(0.05); exit 7"
    statuses = run_command(*attacher("$pid", <<~RUBY)).check!.stdout
      Integer(ENV.fetch("ATTACH_EXITS", 6)).times do
        reader, writer = IO.pipe
        $pid = spawn(RbConfig.ruby, "--disable-gems", "-e", #{source.dump}, out: writer)
        reader.gets
        command = fork do
          loop { connect.close }
        rescue HeapScope::CapabilityError
          exit!(0)
        end
        Process.wait(command)
        puts Process.wait2($pid).last.exitstatus
      end
    RUBY
    expect(statuses.split.uniq).to eq(["7"])
  end
end
