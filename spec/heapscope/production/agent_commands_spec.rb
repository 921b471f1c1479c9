# frozen_string_literal: true

RSpec.describe "The commands for a running process" do
  include_context "with an agent"

  let(:leaky) { <<~RUBY }
    require #{File.join(__dir__, "fixtures/leaky").inspect}
    STEPS = Queue.new
    Thread.new { Thread.current.name = "auditor"; loop { STEPS.pop; Leaky.step; warn "stepped" } }
    trap(:USR1) { STEPS << 1 }
  RUBY

  def step(app, index)
    Process.kill(:USR1, app.pid)
    app.await_output("stepped", times: index + 1)
  end

  describe "capture" do
    it "saves a heap that has no values, and says what it saved" do
      with_app("SECRET = 's3cret' * 3") do |app|
        facts = cli_json("capture", app.pid.to_s, "-o", "a.heap")

        expect(facts).to include(pid: app.pid, file_bytes: File.size("a.heap"), pause_ms: be_positive,
                                 object_count: HeapScope::Heap.load("a.heap").object_count)
        expect(cli("why", "a.heap", "String").stdout).not_to include("s3cret")
      end
    end

    { "a cut-off answer" => "", "a damaged heap" => %(\nheapscope/1 {"pause_seconds":0.1}\n) }.each do |fault, closing|
      it "keeps the old file after #{fault}" do
        HeapScope::Heap.capture.save("saved.heap")
        old = File.binread("saved.heap")
        Dir.mkdir("sockets", 0o700)
        UNIXServer.open(socket_of(Process.pid)) do |server|
          Thread.new { server.accept.tap(&:gets).tap { _1.write(old[0..-9], closing) }.close }
          expect(capture(Process.pid)).to be_refused(/midway|incomplete/)
        end
        expect(File.binread("saved.heap")).to eq(old)
      end
    end

    it "says how to turn the agent on" do
      expect(capture(Process.pid)).to have_attributes(status: 3, stderr: /no agent.*config.heapscope.agent = true/)
    end

    it "does not take one process's agent for another's" do
      with_app do |app|
        File.link(socket_of(app.pid), socket_of(Process.pid))
        expect(capture(Process.pid).stderr).to include("has no agent")
      end
    end

    { "has" => ["", 0], "lacks" => ["HeapScope::Agent.stop", 3] }.each do |verb, (source, status)|
      it "points from a parent that #{verb} the agent to its descendants" do
        with_app(main: <<~RUBY) do |app|
          parent = Process.pid
          fork { sleep 0.01 until Dir[ENV["HEAPSCOPE_AGENT_DIR"] + "/*-\#$$.sock"].any?; warn "worker"; sleep 0.05 while Process.ppid == parent }
          #{source}
          warn "parent"
          sleep
        RUBY
          %w[worker parent].each { app.await_output(_1) }
          result = capture(app.pid)

          expect([result.status, result.stdout + result.stderr])
            .to match([status, /descendants.*: #{children_of(app.pid).first}\./])
        end
      end
    end

    it "refuses what is not a process" do
      expect([capture(2**31 - 1), capture(2**40)]).to all(be_refused(/there is no process/))
      expect([capture("puma"), capture(0)]).to all(be_refused(/PID must be a whole number/))
      expect(cli("capture", "1")).to be_refused(/needs -o FILE/)
    end
  end

  describe "leaks --pid" do
    it "names a leak in another thread's local" do
      with_app(leaky) do |app|
        result = watch(app.pid, "--json") { |index| step(app, index) }

        expect(holders(result)).to match([/auditor.*:audit/])
        expect(result).to have_attributes(status: 1, stdout: satisfy { !_1.include?("s3cret") })
      end
    end

    it "cannot tell about an idle process, in which nothing grows, the agent included" do
      with_app do |app|
        result = cli("leaks", "--pid", app.pid.to_s, "--every", "0.05")
        expect(result).to have_attributes(status: 3, stdout: /changed by 0 B.*next to no work/m)
        expect(Array.new(4) { heap_of(app.pid).paths_to("Thread").sum(&:count) }).to all(eq(1))
        expect(result.stdout).not_to match(/set aside|agent/i)
      end
    end

    { "Ctrl-C" => ->(_) { raise Interrupt }, "the process's exit" => :stop.to_proc }.each do |event, action|
      it "reports on what it has after #{event}" do
        with_app(leaky) do |app|
          result = watch(app.pid) { |index| index == 6 ? action.call(app) : step(app, index) }
          expect(result).to have_attributes(status: 1, stdout: include(":audit", "after 6 of 8 captures"))
        end
      end
    end

    it "refuses flags that do not go together" do
      expect(cli("leaks", "--pid", "1", "a.heap")).to be_refused(/not both/)
      expect(cli("leaks", "a", "b", "--every", "1")).to be_refused(/--every works only with a pid/)
      expect(cli("leaks", "--pid", "1", "--samples", "1")).to be_refused(/at least 2/)
    end

    it "watches each worker of a Puma cluster, and points from the master to them", :native_gems do
      with_puma("spec/heapscope/production/fixtures/app.ru", workers: 2, threads: 1) do |puma|
        workers = children_of(puma.pid).sort
        expect(capture(puma.pid).then { _1.stdout + _1.stderr }).to include("descendants", workers.join(", "))
        workers.each { |worker| expect(capture(worker).status).to eq(0) }

        worker = Integer(puma.get("/").body)
        result = watch(worker, "--json") { puma.await("that worker") { Integer(puma.get("/").body) == worker } }
        expect(holders(result)).to match([/:audit/])
        expect(puma.output).not_to match(/WARNING|heapscope\]/)
      end
    end

    it "watches Sidekiq", :native_gems do
      with_redis do |redis|
        with_sidekiq("spec/heapscope/production/fixtures/jobs.rb", redis:, concurrency: 1) do |sidekiq|
          sidekiq.await_output("ready")
          go = File.join(sidekiq.dir, "go")
          result = watch(sidekiq.pid, "--json") { File.write(go, "") && sidekiq.await("a job") { !File.exist?(go) } }
          expect(holders(result)).to match([/:audit/])
        end
      end
    end
  end
end
