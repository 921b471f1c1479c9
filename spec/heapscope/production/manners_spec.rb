# frozen_string_literal: true

RSpec.describe "heapscope's threads" do
  include_context "with an agent"

  let(:traced) { 'HeapScope.config.trace_dir = ARGV[0]; HeapScope.trace("a") {}' }

  def run_program(source)
    run_ruby(source, File.expand_path("traces"), env: { "HEAPSCOPE_TRACE_WINDOW" => "0.02" }, timeout: 30)
  end

  it "let a program join every other thread, and go on working" do
    result = run_program(<<~RUBY).check!
      #{traced}
      HeapScope::Agent.start
      client = UNIXSocket.new(Dir[ENV["HEAPSCOPE_AGENT_DIR"] + "/*"].first)
      monitor = HeapScope::Monitor.start(interval: 0.01)
      sleep 0.01 until Thread.list.filter_map(&:name).size == 4
      own = Thread.new { sleep 0.1 }
      (Thread.list - [Thread.current]).each(&:join).each(&:value)
      puts own.alive?, Thread.list.filter_map(&:name).sort, monitor.stop.class
    RUBY
    names = %w[agent agent monitor traces].map { "heapscope-#{_1}" }
    expect(result.stdout.split).to eq(["false", *names, "HeapScope::Report"])
  end

  it "keep neither the group nor the fiber storage of the thread that started them" do
    result = run_program(<<~RUBY).check!
      group = ThreadGroup.new.add(Thread.current)
      Fiber[:user] = "bob" if Fiber.respond_to?(:[]=)
      HeapScope.const_get(:OwnThread).run("test") { p group.list.size, (Fiber[:user] if Fiber.respond_to?(:[])) }.await
    RUBY
    expect(result.stdout).to eq("1\nnil\n")
  end

  describe "with trace_dir" do
    it "go on writing while the program only waits" do
      result = run_program(<<~RUBY).check!
        #{traced}
        reader, writer = IO.pipe
        fork do
          stamps = []
          stamps |= Dir[ARGV[0] + "/.heapscope-gauges/*"].map { File.mtime(_1) } while sleep(0.02) && stamps.size < 15
          writer.print "fresh"
        end
        writer.close
        print Thread.new { reader.read }.value
      RUBY
      expect(result.stdout).to eq("fresh")
    end
  end

  describe "the agent's" do
    let(:quick) do
      "HeapScope::Agent; HeapScope.const_get(:AgentLink)::Listener.class_eval " \
        "{ remove_const(:CHECK_EVERY); const_set(:CHECK_EVERY, 0.05) }"
    end

    def await_capture(app, pid = app.pid) = app.await("a capture") { capture(pid).status.zero? }

    { "at once" => "", "later" => "sleep 0.2" }.each do |time, wait|
      it "comes back when a server closes every IO #{time} after a fork" do
        with_app(main: <<~RUBY) do |app|
          fork do
            #{wait}
            (ObjectSpace.each_object(IO).to_a - [STDIN, STDOUT, STDERR]).each { |io| io.close rescue nil }
            warn "child \#{$$}."
            sleep 30
          end
          sleep
        RUBY
          child = app.await("the child") { app.output[/child (\d+)\./, 1] }.to_i
          await_capture(app, child)
          expect(capture(app.pid).status).to eq(0)
          expect(app.output).not_to include("[heapscope]")
        ensure
          Process.kill(:KILL, child) if child
        end
      end
    end

    it "raises no SIGPIPE when its client has left" do
      result = run_program(<<~RUBY)
        trap(:PIPE, "SYSTEM_DEFAULT")
        HeapScope::Agent.start
        client = UNIXSocket.new(Dir[ENV["HEAPSCOPE_AGENT_DIR"] + "/*"].first)
        client.shutdown(:RD)
        client.puts "?"
        sleep 0.01 until Thread.list.any? { _1.name && _1.to_s.include?("sleep_forever") && _1.backtrace.to_s["pop"] }
      RUBY
      expect(result).to exit_with(0)
    end

    it "leaves alone a socket of the program's that has taken its descriptor" do
      with_app(quick, main: <<~RUBY) do |app|
        own = UNIXServer.new(#{File.expand_path("own.sock").dump})
        agents = ObjectSpace.each_object(UNIXServer).find { _1 != own }
        taken = UNIXServer.for_fd(agents.fileno).reopen(own)
        own.close
        warn "taken"
        sleep 0.3
        GC.start
        loop { taken.accept.tap { _1.write("mine") }.close }
      RUBY
        app.await_output("taken")
        expect(UNIXSocket.open("own.sock", &:read)).to eq("mine")
        await_capture(app)
      end
    end

    it "leaves alone the files of a child that closed every descriptor, while the parent had a client" do
      result = run_program(<<~'RUBY').check!
        HeapScope::Agent.start
        client = UNIXSocket.new(Dir[ENV["HEAPSCOPE_AGENT_DIR"] + "/*"].first)
        sleep 0.01 until Thread.list.size == 3
        ENV.delete("HEAPSCOPE_AGENT_DIR")
        numbers = ObjectSpace.each_object(UNIXSocket).reject(&:closed?).map(&:fileno)
        Process.wait(fork do
          GC.disable
          files = numbers.map { |number| File.open(File::NULL).fcntl(0, (IO.for_fd(number).close rescue nil) || number) }
          sleep 0.01 while Thread.list.any? { _1.name == "heapscope-fork" }
          puts files.map { IO.for_fd(_1, autoclose: false).stat.ftype }.uniq
        end)
      RUBY

      expect(result.stdout).to eq("characterSpecial\n")
    end

    it "comes back when its folder is removed, and warns once while it cannot" do
      with_app(quick) do |app|
        folder = ENV.fetch("HEAPSCOPE_AGENT_DIR")
        File.chmod(0o755, folder)
        File.unlink(socket_of(app.pid))
        app.await_output("lost its socket")
        sleep 0.3
        Dir.rmdir(folder)
        await_capture(app)
        expect(app.output.scan("[heapscope]").size).to eq(1)
      end
    end
  end
end
