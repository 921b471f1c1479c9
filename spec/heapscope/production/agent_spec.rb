# frozen_string_literal: true

RSpec.describe "HeapScope::Agent" do
  include_context "with an agent"

  let(:folder) { ENV.fetch("HEAPSCOPE_AGENT_DIR") }

  def start_error = ruby_json("puts JSON.generate([(HeapScope::Agent.start rescue $!.inspect)])").first

  it "is off until it is started, and leaves nothing when it is stopped" do
    states = ruby_json(<<~RUBY)
      state = -> { [Thread.list.size, Dir[#{folder.inspect} + "/*"].size] }
      agent = HeapScope::Agent
      puts JSON.generate([state.(), agent.start, agent.start, state.(), agent.stop, agent.stop, state.(), agent.start])
    RUBY
    expect(states).to eq([[1, 0], true, false, [2, 1], true, false, [1, 0], true])
    expect(File.stat(folder).mode & 0o777).to eq(0o700)
    expect(Dir.children(folder)).to be_empty
  end

  it "lets the process exit during a capture, even if it was started with interrupts masked" do
    with_app("#{large_heap}; Thread.handle_interrupt(Object => :never) { HeapScope::Agent.start }") do |app|
      with_stalled_capture(app) do |_, child|
        expect(app.stop.value.termsig).to eq(Signal.list["TERM"])
        expect(File).not_to exist("/proc/#{child}")
      end
      expect(Dir.children(folder)).to be_empty
    end
  end

  describe "its folder" do
    it "may not be open to others" do
      Dir.mkdir(folder)
      File.chmod(0o750, folder)
      expect(start_error).to match(/CapabilityError.*mode is 0750/)
    end

    it "may not be a symbolic link" do
      Dir.mkdir("elsewhere", 0o700)
      File.symlink("elsewhere", folder)
      expect(start_error).to include("symbolic link")
      expect(Dir.children("elsewhere")).to be_empty
    end

    it "may not be another user's" do
      skip "only root can give a folder away" unless Process.euid.zero?
      Dir.mkdir(folder, 0o700)
      File.chown(4242, nil, folder)
      expect(start_error).to include("belongs to user 4242")
    end

    it "may have a path as long as a socket's can be, and no longer" do
      ENV["HEAPSCOPE_AGENT_DIR"] = folder.ljust(103 - "/agent-1234567.sock".size, "x")
      with_app { |app| expect(capture(app.pid).status).to eq(0) }
      ENV["HEAPSCOPE_AGENT_DIR"] += "x" * 10
      expect(start_error).to include("only 103 bytes", "HEAPSCOPE_AGENT_DIR")
    end

    it "loses the sockets of dead processes, and keeps those of live ones" do
      with_app do |live|
        dead = ruby_json("HeapScope::Agent.start; puts Process.pid; $stdout.flush; exit!(0)")
        expect(File).to be_socket(socket_of(dead))
        with_app { |app| expect(Dir["#{folder}/*"]).to match_array([live, app].map { socket_of(_1.pid) }) }
      end
    end
  end

  describe "after a fork" do
    it "listens in the child, whose exit leaves the parent's socket" do
      main = "Process.wait(fork { Item = Class.new; KEPT = Item.new; warn 'child'; sleep }); warn 'reaped'; sleep"
      with_app(main:) do |app|
        app.await_output("child")
        child = children_of(app.pid).fetch(0)
        expect(heap_of(child).paths_to("Item").map(&:path)).to eq(["KEPT"])
        Process.kill(:TERM, child)
        app.await_output("reaped")

        expect(Dir["#{folder}/*"]).to eq([socket_of(app.pid)])
        expect(heap_of(app.pid).paths_to("Item")).to be_empty
      end
    end

    it "listens in a child that a signal handler forked during a capture" do
      with_app("#{large_heap}; trap(:USR1) { fork { warn \"child \#{$$}.\"; sleep 30 } }") do |app|
        with_stalled_capture(app) do |socket, _|
          Process.kill(:USR1, app.pid)
          child = app.await("the child") { app.output[/child (\d+)\./, 1] }.to_i
          expect(capture(child).status).to eq(0)
          expect(outcome(socket)).to include(:pause_seconds)
        ensure
          Process.kill(:KILL, child) if child
        end
      end
    end

    it "listens in a daemon" do
      reader, writer = IO.pipe
      source = "HeapScope::Agent.start; Process.daemon(true, true); puts $$; $stdout.flush; sleep 60"
      Process.wait(spawn(*Subprocess::RUBY, "-rheapscope", "-e", source, out: writer))
      writer.close
      daemon = Integer(reader.gets)
      expect(Dir["#{folder}/*"]).to eq([socket_of(daemon)])
      expect(capture(daemon).status).to eq(0)
    ensure
      Process.kill(:KILL, daemon) if daemon
    end
  end

  describe "its clients" do
    it "gets no code run, and no long request read" do
      with_app("Thread.abort_on_exception = true") do |app|
        ["File.write('ran', '')\n", "x" * 64, "\xff\n"].each do |line|
          UNIXSocket.open(socket_of(app.pid)) do |socket|
            socket.write(line)
            expect(outcome(socket)).to include(error: /does not know this request/)
          end
        end
        expect(Dir.children(app.dir)).to eq(["server.log"])
      end
    end

    it "must be the same user, even if the folder has been opened" do
      skip "only root can be another user" unless Process.euid.zero?
      with_app do |app|
        File.chmod(0o777, Dir.pwd, folder, socket_of(app.pid))
        source = "Process::UID.change_privilege(4242); print UNIXSocket.new(ARGV[0]).read"
        expect(run_command(RbConfig.ruby, "-rsocket", "-e", source, socket_of(app.pid)).stdout).to include("own user")
      end
    end

    it "are served one at a time, and one that vanishes ends its capture" do
      with_app(large_heap) do |app|
        with_stalled_capture(app) do
          expect(capture(app.pid)).to have_attributes(status: 3, stderr: /another capture is under way/)
        end
        app.await("the next capture") { capture(app.pid).status.zero? }
        expect(children_of(app.pid)).to be_empty
        expect(app.output).to eq("ready\n")
      end
    end

    it "are dropped when they stop reading" do
      with_app("#{large_heap}; #{limit(:STALL_LIMIT, 2)}") do |app|
        with_stalled_capture(app) do
          app.await("the child to go") { children_of(app.pid).empty? }
          app.await("the next capture") { capture(app.pid).status.zero? }
        end
        expect(app.output).to eq("ready\n")
      end
    end

    it "hold nobody up by sending nothing, and are limited in number" do
      with_app(limit(:STALL_LIMIT, 4)) do |app|
        silent = [UNIXSocket.new(socket_of(app.pid))]
        expect(capture(app.pid).status).to eq(0)
        silent.concat(Array.new(10) { UNIXSocket.new(socket_of(app.pid)) })
        expect(silent.map { outcome(_1)[:error] }.uniq).to contain_exactly("no request came", /too many clients/)
        silent.each(&:close)
      end
    end
  end

  it "starts from Rails's config", :native_gems do
    result = ruby_json(<<~RUBY, env: { "RAILS_ENV" => "production" })
      require "./examples/shop/config/application"
      require "heapscope/railtie"
      Rails.application.config.heapscope.agent = true
      require "./examples/shop/config/environment"
      puts JSON.generate(pid: Process.pid, sockets: Dir[#{folder.inspect} + "/*"])
    RUBY
    expect(result[:sockets]).to eq([socket_of(result[:pid])])
  end
end
