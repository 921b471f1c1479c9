# frozen_string_literal: true

RSpec.describe "--attach" do
  include_context "with a plain program"

  before(:context) { require "heapscope/production/attach" }

  def expect_the_leak(report, line)
    expect(report[:holders]).to match([include(path: "Audit::LOG")])
    return if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

    expect(report[:holders].first[:allocation_sites].first).to include(site: end_with("app.rb:#{line}"))
  end

  it "names a leak and its line, under a Gemfile that does not list heapscope" do
    File.write("Gemfile", "")
    with_program("require 'bundler/setup'", main: leak,
                                            env: { "BUNDLE_GEMFILE" => File.expand_path("Gemfile") }) do |app|
      expect_the_leak(leaks_of(app.pid), 4)
    end
  end

  it "names a native leak's library and line" do
    with_program(LeakyExtension.loading, main: "loop { 20.times { Leaky.lose(50_000) }; sleep 0.02 }") do |app|
      expect(leaks_of(app.pid)[:native_leaks]).to match([include(library: "leaky", site: end_with("app.rb:3"))])
    end
  end

  it "finds nothing in a healthy program, with or without lines" do
    with_program(main: "loop { Array.new(500) { 'x' * 100 }; sleep 0.005 }") do |app|
      expect([leaks_of(app.pid), leaks_of(app.pid, "--no-lines")]).to all(include(holders: [], native_leaks: []))
    end
  end

  it "saves the heap, and maps its code only once" do
    with_program("Kept = Class.new; ALL = Array.new(1234) { Kept.new }") do |app|
      [[], ["--in-process"]].each do |flags|
        expect(heapscope("capture", app.pid.to_s, "--attach", "-o", "saved.heap", *flags)).to have_attributes(status: 0)
        expect(cli("heap", "saved.heap").stdout).to match(/Kept +1,234|1,234 +Kept/)
      end
      expect(File.read("/proc/#{app.pid}/maps").scan(/r-xp.*memfd:heapscope/).size).to eq(1)
    end
  end

  it "watches each Ruby under a shell, forked or not" do
    shell = ["sh", "-c", 'trap "kill 0" TERM; "$@" & wait', "sh"]
    with_program("worker = fork", main: "sleep if worker\n#{leak}", within: shell) do |app|
      app.await_output("ready", times: 2)
      expect(leaks_of(app.pid)[:holders]).to match([include(path: "Audit::LOG")])
      expect(heapscope("capture", app.pid.to_s, "-o", "saved.heap")).to be_turned_down(/Ruby descendants.*\d+, \d+/)
    end
  end

  it "reaches another user's process in other namespaces, where the gem is hidden and no folder can be written" do
    skip "this needs root" unless Process.euid.zero?
    setup = <<~RUBY
      abort "it sees the gem" if File.exist?(#{File.join(Subprocess::ROOT, "lib").dump})
      Process::Sys.setgid(65_534)
      Process::Sys.setuid(65_534)
      trap("TERM") { exit }
    RUBY
    script = 'mount -t tmpfs -o ro none "$0"; for d in /tmp /dev/shm; do mount --rbind $d $d; ' \
             'mount -o remount,bind,ro,noexec $d; done; exec "$@"'
    within = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-ec", script,
              Subprocess::ROOT]
    with_program(setup, main: leak, within:) do |app|
      pid, = children_of(app.pid)
      expect([status_of(pid, "NSpid"), status_of(pid, "Uid")]).to match([/\s1\z/, /\A65534/])
      expect_the_leak(leaks_of(pid), 8)
    ensure
      Process.kill(:KILL, -app.pid) # A change of user undoes --kill-child.
    end
  end

  it "uses the heapscope that a program has loaded, and turns down an older one" do
    with_program("require 'heapscope'", ruby: Subprocess::RUBY, main: leak) { expect_the_leak(leaks_of(_1.pid), 4) }
    with_program("module HeapScope; end") { expect(memory_of(_1.pid)).to be_turned_down("older heapscope") }
  end

  it "sends each file that the guest's code needs" do
    files = HeapScope.const_get(:Attach)::FILES
    expect(Rooms.new(File.join(Subprocess::ROOT, "lib/heapscope")).missing_from(files)).to be_empty
    expect(files).to include(*Dir[File.join(Subprocess::ROOT, "lib/heapscope/bounds/*.rb")])
  end

  describe "without the flag" do
    it "gives what /proc tells, and the command to run" do
      with_program("HELD = 'x' * 50_000_000") do |app|
        pid = app.pid.to_s
        expect(cli("memory",
                   pid)).to have_attributes(status: 0,
                                            stdout: /\ARSS is \d\d MB.*run: heapscope memory #{pid} --attach$/m)
        expect(cli_json("memory", pid)).to include(anonymous_bytes: be > 50_000_000,
                                                   rss_bytes: be_within(5).percent_of(status_of(pid,
                                                                                                "VmRSS").to_i << 10))
        expect(cli("leaks", "--pid", pid, "-o", "my report.json"))
          .to be_turned_down(/RSS is \d\d MB.*run: heapscope leaks --pid #{pid} -o my\\ report.json --attach/)
        expect(File.read("/proc/#{pid}/maps")).not_to include("memfd")
      end
    end
  end

  describe "what stands in the way" do
    def expect_untouched(pid) = expect(File.read("/proc/#{pid}/maps")).not_to include("memfd")

    it "names a program that is not CRuby" do
      with_server(%w[sleep 600]) { expect(memory_of(_1.pid)).to be_turned_down("not CRuby") }
    end

    it "names a Ruby that it has no build for" do
      with_program do |app|
        allow(HeapScope.const_get(:Extension)).to receive(:find)
        expect(cli("memory", app.pid.to_s, "--attach")).to be_turned_down("Ruby #{RUBY_VERSION[0, 3]}, and .* no build")
      end
    end

    it "names a stopped process, and leaves it stopped" do
      with_program do |app|
        Process.kill(:STOP, app.pid)
        app.await("its stop") { status_of(app.pid, "State").start_with?("T") }
        expect(memory_of(app.pid)).to be_turned_down("stopped.*kill -CONT #{app.pid}")
        expect(status_of(app.pid, "State")).to start_with("T")
        expect_untouched(app.pid)
      ensure
        Process.kill(:CONT, app.pid)
      end
    end

    it "names a tracer" do
      with_program("#{stuck_loading}; fork { Stuck.trace(Process.ppid); warn 'traced'; sleep }") do |app|
        app.await_output("traced")
        expect(memory_of(app.pid))
          .to have_attributes(status: 3, stderr: include("process #{children_of(app.pid).first} is already tracing"))
      ensure
        Process.kill(:KILL, -app.pid)
      end
    end

    it "names a lack of permission" do
      with_program("#{stuck_loading}; Stuck.forbid_tracing") do |app|
        powerless = Process.euid.zero? ? %w[setpriv --bounding-set -sys_ptrace] : []
        result = run_command(*powerless, *executable, "memory", app.pid.to_s, "--attach")
        expect(result.stderr).to match(/\Aheapscope: .*no permission.*SYS_PTRACE\.\n\z/)
      end
    end

    it "names a limit on the size of files, which would have killed it" do
      with_program("Process.setrlimit(:FSIZE, 100_000)") { expect(memory_of(_1.pid)).to be_turned_down("prlimit") }
    end

    it "names a filter of system calls that would have killed it, and passes another" do
      skip "only root can read a filter" unless Process.euid.zero? && status_of(Process.pid, "Seccomp") == "0"
      filtered = ->(fatal) { with_program("#{stuck_loading}; Stuck.filter_calls(#{fatal})") { memory_of(_1.pid) } }
      expect([true, false].map(&filtered)).to match([be_turned_down("seccomp.*memfd_create"), be_an_answer])
    end

    it "names a frozen ThreadGroup" do
      with_program("ThreadGroup::Default.freeze") { expect(memory_of(_1.pid)).to be_turned_down("start a thread") }
    end

    it "is not misled by a library that is mapped only to be read" do
      libraries = 'File.read("/proc/self/maps").scan(%r{/\S*lib(?:c|ruby)\b\S*\.so\S*|/\S*libc\.so\S*}).uniq'
      with_program("#{stuck_loading}; #{libraries}.each { Stuck.map_to_read(_1) }") do |app|
        expect(memory_of(app.pid)).to be_an_answer
      end
    end

    it "names a full container" do
      with_program(within: container(2, 915)) do |app|
        inside = ["nsenter", "--target", app.pid.to_s, "--user", "--mount", "--preserve-credentials"]
        expect(run_command(*inside, *executable, "memory", app.pid.to_s, "--attach").stderr).to match(/no room.*915 MB/)
        expect_untouched(app.pid)
      end
    end

    it "names a lack of descriptors, and works once there are some" do
      setup = "Process.setrlimit(:NOFILE, 64); trap('USR1') { FILES.each(&:close); warn 'closed' }; FILES = []\n" \
              "begin; loop { FILES << File.open(__FILE__) }; rescue Errno::EMFILE; end"
      with_program(setup) do |app|
        expect(memory_of(app.pid)).to be_turned_down("Too many open files")
        Process.kill(:USR1, app.pid)
        app.await_output("closed")
        expect(memory_of(app.pid)).to be_an_answer
      end
    end

    it "gives up on C code that keeps the GVL, cuts no sleep short, and works once that has returned" do
      main = ->(call) { "warn \"returned \#{Stuck.#{call}(#{File.expand_path("go").dump})}\"; sleep" }
      with_program(stuck_loading, main: main["spin_until"]) do |spinning|
        with_program(stuck_loading, main: main["sleep_until"]) do |sleeping|
          results = [spinning, sleeping].map { |app| Thread.new { memory_of(app.pid) } }.map(&:value)
          expect(results).to all(be_turned_down("stuck in C"))
          File.write("go", "")
          [spinning, sleeping].each { _1.await_output("returned true") }.each { expect_untouched(_1.pid) }
          expect([spinning, sleeping].map { memory_of(_1.pid) }).to all(be_an_answer)
        end
      end
    end

    def stuck_loading = "require #{LeakyExtension.build(File.join(__dir__, "fixtures/stuck.c")).dump}"
  end
end
