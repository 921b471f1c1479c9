# frozen_string_literal: true

require "time"

RSpec.describe "HeapScope::Recorder" do
  include_context "with a recorder"

  describe "its timeline" do
    it "has what is in flight from the moment that it starts, and nothing that has ended" do
      record(<<~RUBY)
        HeapScope.config.trace_rate = 0
        HeapScope.trace("Done") {}
        HeapScope.trace("Failed") { raise "no" } rescue nil
        other = Thread.new { HeapScope.trace("Waiting") { sleep } }
        Thread.pass until other.stop?
        HeapScope.trace("Fatal") { HeapScope.trace("Inner") { die } }
      RUBY

      expect(processes).to match([include(state: "killed", program: "program.rb",
                                          in_flight: [include(name: "Waiting"), include(name: "Fatal")])])
    end

    it "forgets a trace whose fiber was dropped" do
      record(<<~RUBY)
        Thread.new { 20.times { Fiber.new { HeapScope.trace("Dropped") { Fiber.yield } }.resume } }.join
        3.times { GC.start }
        HeapScope.trace("Fatal") { die }
      RUBY

      expect(processes[0][:in_flight].size).to be_between(1, 3)
    end

    it "goes on while one call holds the GVL" do
      result = record(<<~RUBY, settings: "")
        spawn("sleep 2.5; date +%s.%N; kill -9 \#{Process.pid}")
        big = (1 << 30_000_000) - 1
        Thread.handle_interrupt(Object => :never) { loop { big.to_s } }
      RUBY

      expect(Time.iso8601(processes[0][:last_seen_at]).to_f).to be > Float(result.stdout) - 1
    end

    it "is begun anew if its folder is removed" do
      record("FileUtils.rm_r('records'); sleep 0.05 until Dir['records/*/timeline'].any?; sleep 0.2; die")

      expect(processes.size).to eq(1)
    end

    it "never writes to a file that has taken its descriptor's number" do
      record(<<~RUBY, settings: "").check!
        number = Dir.children("/proc/self/fd").find { File.realpath("/proc/self/fd/\#{_1}").end_with?("timeline") }
        theirs = File.for_fd(number.to_i, autoclose: false).reopen(File.open("theirs", "w"))
        HeapScope.trace("Request") { sleep 0.6 }
        HeapScope::Recorder.stop
        theirs.syswrite("open")
      RUBY

      expect(File.read("theirs")).to eq("open")
    end
  end

  describe "an ending" do
    ["exit 3", "exit!", "Process.exit!", "exec('true')", "Kernel.exec('true')",
     "Process.kill(:TERM, $$); sleep", "HeapScope::Recorder.stop; die"].each do |ending|
      it "is clean for `#{ending}`" do
        record(ending)

        expect(processes.map { _1[:state] }).to eq(["exited"])
      end
    end

    { "raise IOError, 's3cret'" => "IOError",
      "begin; Integer('s3cret'); rescue; exit 1; end" => "ArgumentError" }.each do |ending, name|
      it "is a crash for `#{ending}`, with the error's class and line and not its message" do
        record(ending)

        expect(processes).to match([include(state: "crashed", error: /\A#{name} at \S*program.rb:\d+\z/)])
        expect(contents).not_to include("s3cret")
      end
    end

    it "is clean for a child that was forked while an error was rescued" do
      record("begin; raise 'no'; rescue; Process.wait(fork { HeapScope.trace('Job') {} }); end")

      expect(processes.map { _1[:state] }).to eq(%w[exited exited])
    end

    ["(exec('/no/such/program') rescue nil); die", "at_exit { die }"].each do |ending|
      it "is not clean for `#{ending}`" do
        record(ending)

        expect(processes.map { _1[:state] }).to eq(["killed"])
      end
    end

    it "belongs to each forked process by itself" do
      result = record(<<~RUBY)
        def await_record = (sleep 0.01 until Dir["records/*-\#{Process.pid}-*/timeline"].any?)
        children = [fork { await_record; exit! }, fork { HeapScope.trace("Job") { die } }, fork { await_record }]
        p children.each { Process.wait(_1) }
      RUBY
      states = processes.to_h { |process| process.values_at(:pid, :state) }

      expect(states.values_at(*JSON.parse(result.stdout))).to eq(%w[exited killed exited])
      expect(states.size).to eq(4)
    end

    it "is never taken for a kill in a child that ends as its record is being made" do
      parent = Integer(record(<<~RUBY, settings: "").check!.stdout)
        HeapScope.trace("Warm") { share_records }
        Process.wait(fork { HeapScope.trace("Job") { exit } })
        leave_root
        Array.new(30) { |turn| fork { sleep(turn / 1000.0); turn.odd? ? exit! : exit } }.each { Process.wait(_1) }
        p Process.pid
      RUBY

      expect(processes.reject { _1[:pid] == parent }.map { _1[:state] }).to all(eq("exited")).and be_any
    end

    it "is a kill in a child of root's that changed user at once", if: Process.euid.zero? do
      child = Integer(record("p Process.wait(fork { leave_root.then { die } })").stdout)

      expect(processes).to include(include(pid: child, state: "killed"))
    end

    it "has the rise of a child that is killed inside its first call, with no flight" do
      result = record(<<~'RUBY', settings: "")
        child = fork { Thread.handle_interrupt(Object => :never) { ("x" * 60_000_000).then { |text| loop { text.sum } } } }
        sizes = -> { Dir["records/*-#{child}-*/timeline"].flat_map { File.read(_1).scan(/"rss":(\d+)/).flatten } }
        sleep 0.01 until sizes.call.map(&:to_i).minmax.then { _1 && _2 - _1 > 50_000_000 }
        Process.kill(:KILL, child)
        p Process.wait(child)
      RUBY

      expect(processes).to include(include(pid: Integer(result.stdout), state: "killed", rise_bytes: be > 50_000_000))
    end
  end

  describe "its captures" do
    it "are not taken while RSS is level" do
      result = record(<<~RUBY).check!
        work_for(1) { Audit.record }
        sleep 1.5
        p captures
        sleep 1
        p captures
      RUBY
      before, after = result.stdout.split.map(&:to_i)

      expect([before, after]).to match([be_positive, before])
    end

    it "come at the interval while RSS rises, and stop when it does" do
      result = record(<<~RUBY, settings: "every: 1").check!
        started = Time.now
        work_for(3) { 4.times { Audit.record } }
        p Time.now - started
        sleep 3.5
        p captures
      RUBY

      expect(result.stdout.split.map(&:to_f)).to match([be >= 3, be <= 4])
    end

    it "include one as RSS nears the limit, long before the next is due" do
      limit = "rss_limit: HeapScope.runtime.rss_bytes + 60_000_000"
      result = record(<<~RUBY, settings: limit).check!
        sleep 0.5
        p captures
        kept = "x" * 55_000_000
        work_for(1) {}
        sleep 0.5
        p captures
      RUBY

      expect(result.stdout.split).to eq(%w[0 1])
    end

    it "wait for another worker's" do
      result = record(<<~RUBY).check!
        File.open("records/.capture.lock", "w") do |lock|
          lock.flock(File::LOCK_EX)
          100.times { Audit.record; sleep 0.01 }
          p captures
        end
        work_for(1) {}
      RUBY

      expect(result.stdout).to eq("0\n")
    end

    it "are left out if the child would not fit in the container, and the postmortem says so" do
      result = record(<<~RUBY, within: container(2, 950))
        200.times { Audit.record; sleep 0.005 }
        die
      RUBY

      expect(result.stderr.lines).to match([include("the container uses 950 MB of 1 GB")])
      expect(cli("postmortem",
                 "records")).to have_attributes(status: 3, stdout: include("0 captures", "950 MB of 1 GB"))
    end

    it "include one while the child only just fits in the container" do
      record(<<~RUBY, settings: "", within: container(1, 875)).check!
        work_for(1) { Audit.record }
        100.times { Audit.record; sleep 0.01 }
        exit(captures == 1)
      RUBY
    end
  end

  it "bounds the folder however briefly its processes live" do
    record(<<~RUBY, settings: "").check!
      HeapScope.trace("Warm") {}
      400.times { Process.wait(fork { HeapScope.trace("Job") { exit!(true) } }) }
      sleep 0.05 until Dir["records/*"].size <= 300
    RUBY

    expect(Dir["records/*"].size).to be_between(200, 300)
  end

  it "writes no capture into a file that has taken the number of one that the app closed" do
    record(<<~RUBY).check!
      ITEMS = Array.new(300_000) { Object.new }
      open = nil
      until open
        Audit.record
        sleep 0.001
        next unless Dir["/proc/self/task/*/children"].any? { File.read(_1) != "" }

        open = ObjectSpace.each_object(File).find { !_1.closed? && _1.path.end_with?(".tmp") }
      end
      open.reopen("theirs", "w")
      sleep 1.5
    RUBY

    expect(File.size("theirs")).to eq(0)
  end

  it "lets another Ractor end the process" do
    expect(record("Ractor.new { exit!(7) }; sleep").status.exitstatus).to eq(7)
  end

  describe "a disk that fails" do
    it "costs one warning if the folder cannot be made, in the process and its children together" do
      File.write("records", "")
      result = record("Process.wait(fork { sleep 0.5 }); puts HeapScope.trace('Request') { sleep 0.5; 'served' }")

      expect(result).to have_attributes(stdout: "served\n", stderr: match(/\A[^\n]*could not record in [^\n]*\n\z/))
    end

    it "costs one warning if a capture does not fit, and leaves no part of it" do
      result = record(<<~RUBY).check!
        ITEMS = Array.new(20_000) { Object.new }
        PICKS = Array.new(600_000) { ITEMS.sample }
        trap("XFSZ", "IGNORE")
        Process.setrlimit(:FSIZE, 300_000)
        require "fileutils"
        FileUtils.rm_f(Dir["records/*/capture-*"])
        def $stderr.write(*) = ($warned = super)
        (Audit.record; sleep 0.02) until $warned
        300.times { Audit.record; sleep 0.005 }
      RUBY

      expect(result.stderr.lines).to match([include("File too large")])
      expect(Dir.children(Dir["records/*"].first)).to contain_exactly("timeline", "exited")
    end
  end

  it "starts once for the same settings, and leaves no thread when it stops" do
    result = record(<<~RUBY).check!
      threads = -> { Dir["/proc/self/task/*/comm"].count { File.read(_1).start_with?("heapscope") } }
      (Thread.list - [Thread.current]).each(&:join)
      sleep 0.01 until threads.call >= 2 # A new thread names itself.
      p HeapScope::Recorder.start(dir: "records", every: 0.2), threads.call
      p HeapScope::Recorder.stop, HeapScope::Recorder.stop, Thread.list.size
      sleep 0.01 until Dir["/proc/self/task/*/comm"].none? { (File.read(_1) rescue "").include?("heapscope-tick") }
    RUBY

    expect(result.stdout.split).to eq(%w[false 2 true false 1])
  end

  it "refuses a wrong setting by name" do
    { { every: 0 } => /every must be/, { every: "600" } => /every must be/, { rss_limit: "2GB" } => /rss_limit must be/,
      { dir: nil } => /dir must be/ }.each do |setting, message|
      expect { HeapScope::Recorder.start(dir: "records", **setting) }.to raise_error(ArgumentError, message)
    end
    expect(File.exist?("records")).to be(false)
  end
end
