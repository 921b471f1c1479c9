# frozen_string_literal: true

require "pty"

RSpec.describe "heapscope run", :glibc, :hook do
  include_context "with the command line"

  let(:ruby) { RbConfig.ruby }
  let(:holding) { "def work; rows = []; 300.times { rows << 'x' * 100_000 }; yield; end\n" }
  let(:until_saved) { 'sleep 0.05 while Dir.glob("peaks/*.json", base: ENV["HEAPSCOPE_RUN"]).empty?' }

  # The status is a Process::Status.
  def run(*command, flags: [], **options)
    run_command(*executable, "run", "-o", "run.json", *flags, "--", *command, chdir: Dir.pwd, **options)
  end

  def run_source(source, ...) = File.write("program.rb", source).then { run(ruby, "program.rb", ...) }
  def report = JSON.parse(File.read("run.json"), symbolize_names: true)
  def largest = report[:processes].first
  def top_holder = largest[:peak][:holders].first[:path]

  describe "the report" do
    it "names the variable, the class and the line of a peak that has passed, within a tenth" do
      result = run_source("#{holding}work {}\nGC.start\nsmall = Array.new(20) { 'y' * 100_000 }").check!

      expect(largest[:peak][:holders].first)
        .to match(path: "Thread.main.<stack>.rows", class_name: "Array", bytes: be_within(3e6).of(3e7))
      expect(largest[:peak][:lines].first).to include(site: "program.rb:1", classes: include(:String))
      expect(largest[:memory][:parts].values.sum).to eq(largest[:memory][:rss_bytes])
      expect(result).to have_attributes(stdout: "", stderr: match(/: ruby\S* exited with status 0.*rows held/m))
    end

    it "names a local variable at the top of a script" do
      run_source("rows = Array.new(300) { 'x' * 100_000 }").check!

      expect(largest[:peak][:holders].first).to include(path: end_with(".rows"), class_name: "Array")
    end

    it "names a variable that a GC freed right after the peak, beside a table that stays" do
      run_source("TABLE = Array.new(400) { 't' * 100_000 }\n#{holding.sub("300", "600")}work {}; GC.start").check!

      expect(largest[:peak][:holders].first(2)).to match(
        [include(path: /rows/, bytes: be_within(6e6).of(6e7)), include(path: "TABLE", bytes: be_within(4e6).of(4e7))]
      )
    end

    it "names the holder of a peak that follows other work of nearly the same size" do
      run_source(<<~RUBY).check!
        first = Array.new(300) { "f" * 100_000 }
        first.each(&:clear)
        $second = Array.new(315) { "s" * 100_000 }
      RUBY

      expect(largest[:peak][:holders].first).to include(path: "$second", bytes: be_within(3e6).of(3.15e7))
    end

    it "tells steady growth from a larger table that was built once, and from a queue" do
      without_stall { run_source(<<~RUBY) }
        TABLE = Array.new(300) { "t" * 100_000 }
        $log, $queue = [], []
        #{steadily('$log << "l" * 50_000; $queue = $queue.last(30) << "q" * 100_000')}
      RUBY

      expect(largest[:growth]).to match([include(path: "$log", site: "program.rb:3", bytes: be_within(1e6).of(1e7))])
    end

    it "charges each library for its loading, but not the file that the program runs inside" do
      FileUtils.mkdir_p("big-1.0")
      File.write("big-1.0/big.rb", "BIG = Array.new(100) { 'b' * 100_000 }")
      File.write("main.rb", "require './big-1.0/big'\n#{holding}work {}")
      run_source("require './main'").check!

      expect(largest[:loading].first).to match(name: "big-1.0", bytes: be_within(1e6).of(1e7))
      expect(largest[:loading].sum { _1[:bytes] }).to be < 1.2e7
      expect(largest[:libraries].first(2).map { _1[:name] }).to eq(%w[app big-1.0])
    end

    it "says so when loading made most of the peak" do
      File.write("big.rb", "BIG = Array.new(100) { 'b' * 100_000 }")
      result = run_source("require './big'; $rows = Array.new(20) { 'r' * 100_000 }").check!

      expect([result.stderr, largest[:peak][:advice].first]).to all(match(/^9\.\d MB came from loading code/))
    end

    it "counts the memory of a C library that the program loads" do
      run_source("require 'zlib'; $streams = Array.new(100) { Zlib::Deflate.new }")

      expect(largest[:peak][:bytes]).to be > 100 * 250_000
    end

    it "follows forked and spawned Rubies through a shell, and shows those that matter" do
      File.write("child.rb", "#{holding}work {}")
      File.write("parent.rb", <<~RUBY)
        Process.wait(fork { $forked = Array.new(200) { "f" * 100_000 } })
        system(RbConfig.ruby, "child.rb")
      RUBY
      result = run("sh", "-c", "#{ruby} parent.rb; true").check!

      expect(report[:processes].first(2).map { _1[:peak][:holders].first[:path] }).to match([/rows/, "$forked"])
      expect(result.stderr.scan("RSS reached").size).to eq(2)
      expect(result.stderr).to include("1 other Ruby process grew by at most")
    end

    it "says so when no Ruby ran" do
      expect(run("true").check!.stderr).to include("No Ruby process was seen")
    end
  end

  describe "the program" do
    it "keeps its input, output, arguments, name and descriptors" do
      File.write("program.rb", "p [$0, ARGV, $stdin.read, IO.new(7).read]; warn 'said'")
      script = 'echo in | "$@" 7<program.rb'
      command = [ruby, "program.rb", "", "-o", "a b", "--help", "$HOME"]
      plain, watched = [[], [*executable, "run", "--quiet"]].map do |before|
        run_command("sh", "-c", script, "sh", *before, *command, chdir: Dir.pwd).check!
      end

      expect([watched.stdout, watched.stderr]).to eq([plain.stdout, "said\n"])
    end

    it "has no gem activated for it, no library loaded and no warning, even once its peak has been saved" do
      source = "p Gem.loaded_specs.keys.sort; puts $LOADED_FEATURES.grep_v(%r{/lib/heapscope/})"
      result = run(ruby, "-w", "-e", "#{until_saved}; #{source}", flags: ["--quiet"]).check!

      expect([result.stdout, result.stderr]).to eq([run_command(ruby, "-e", source).stdout, ""])
    end

    it "forks only once the agent's code is whole" do
      result = run(ruby, "-e", <<~RUBY).check!
        paused = Queue.new
        TracePoint.trace(:class) { |point| point.path.end_with?("production/agent.rb") && paused.close && sleep(0.02) }
        require "socket"
        paused.pop
        Process.wait(fork { print $LOADED_FEATURES.grep(%r{production/agent.rb}).size })
      RUBY

      expect(result.stdout).to eq("1")
    end

    it "runs under bundle exec, with a Gemfile that does not list heapscope" do
      File.write("Gemfile", "")
      File.write("program.rb", "#{holding}work { print defined?(Bundler) }")
      result = run(ruby, "-S", "bundle", "exec", ruby, "program.rb", env: { "BUNDLE_GEMFILE" => "Gemfile" }).check!

      expect([result.stdout, top_holder]).to match(["constant", /rows/])
    end

    it "gets the same copy if it requires heapscope itself" do
      result = run_source("require 'heapscope'; print HeapScope.peak { 'x' * 5_000_000 }.bytes").check!

      expect(Integer(result.stdout)).to be_within(500_000).of(5_000_000)
      expect(result.stderr).not_to include("warning")
    end

    it "is watched from a folder with a space in its name" do
      FileUtils.mkdir_p("my gems")
      FileUtils.cp_r(%w[exe lib].map { File.join(Subprocess::ROOT, _1) }, "my gems")
      run_command(ruby, "my gems/exe/heapscope", "run", "-o", "run.json", ruby, "-e", "#{holding}work {}", chdir: ".")

      expect(top_holder).to end_with("rows")
    end
  end

  describe "an ending" do
    { "exit 4" => [4, nil], "exit! 5" => [5, nil], "raise 'no'" => [1, nil], "exec 'sh', '-c', 'exit 6'" => [6, nil],
      "Process.kill(:INT, $$); sleep" => [nil, 2], "Process.kill(:TERM, $$); sleep" => [nil, 15],
      "trap(:TERM) { exit! 7 }; Process.kill(:TERM, $$); sleep" => [7, nil] }.each do |ending, expected|
      it "by `#{ending}` keeps its status and its report" do
        status = run_source("#{holding}work { #{ending} }").status

        expect([status.exitstatus, status.termsig]).to eq(expected)
        expect(top_holder).to end_with("rows")
      end
    end

    it "by SIGKILL gives the postmortem, and the peak as it was last saved" do
      result = run_source(<<~RUBY)
        $rows = Array.new(300) { "x" * 100_000 }
        #{until_saved}
        Process.kill(:KILL, $$)
      RUBY

      expect(result.status.termsig).to eq(9)
      expect(result.stderr).to include("was ended by SIGKILL", "did not reach its end", "1 process was killed")
      expect(report[:postmortem][:processes].first).to include(state: "killed", highest_rss_bytes: be > 3e7)
    end

    it "leaves nothing behind, unless a folder is asked for" do
      Dir.mkdir("tmp")
      run_source("", env: { "TMPDIR" => File.expand_path("tmp") }).check!
      run_source("", flags: %w[--dir kept]).check!

      expect(Dir.children("tmp")).to be_empty
      expect(heapscope("postmortem", "kept").stdout).to start_with("1 process exited cleanly")
    end
  end

  describe "a signal" do
    let(:counter) { [ruby, "-e", <<~RUBY] }
      count = 0
      trap(:INT) { count += 1 }
      puts "ready"
      $stdout.flush
      6000.times { count > 0 ? break : sleep(0.01) }
      sleep 0.6
      exit count
    RUBY

    { "its process" => 1, "its process group" => -1 }.each do |target, sign|
      it "to #{target} reaches the program once" do
        command = [*executable, "run", "--quiet", *counter]
        IO.popen(command, pgroup: true) { _1.gets && Process.kill(:INT, sign * _1.pid) }

        expect(Process.last_status.exitstatus).to eq(1)
      end
    end

    it "to its process group reaches a program that has left that group" do
      command = [*executable, "run", "--quiet", ruby, "-e", "Process.setsid", *counter.drop(1)]
      IO.popen(command, pgroup: true) { _1.gets && Process.kill(:INT, -_1.pid) }

      expect(Process.last_status.exitstatus).to eq(1)
    end

    it "from the terminal reaches the program once" do
      PTY.spawn(*executable, "run", "--quiet", *counter) do |screen, keys, pid|
        screen.gets
        keys.write("\C-c")

        expect(Process.wait2(pid).last.exitstatus).to eq(1)
      end
    end

    it "that was ignored stays ignored" do
      result = run_command("nohup", *executable, "run", "--", "sh", "-c", "kill -HUP $$; echo alive")

      expect(result.stdout).to eq("alive\n")
    end
  end

  it "gives a server the agent and traces", :native_gems do
    File.write("config.ru", "run ->(env) { [200, {}, [env.key?('heapscope.route').to_s]] }")
    port = free_port
    command = [*executable, "run", "-o", File.expand_path("run.json"), ruby, "-S", "puma", "-C", "-", "-b",
               "tcp://#{Servers::HOST}:#{port}", File.expand_path("config.ru")]
    with_server(command, port:) do |puma|
      puma.await_output("Ctrl-C")
      puma.await("the agent") { heapscope("memory", puma.output[/PID: (\d+)/, 1]).stdout.include?("Ruby objects") }
      puma.await("a traced request") { puma.get("/page").body == "true" }
      3.times { puma.get("/page") }
    end

    expect(report[:traces][:endpoints].sum { _1[:requests] }).to eq(4)
  end

  it "refuses bad input before it runs anything" do
    expect(heapscope("run")).to be_refused(/missing COMMAND.*run \[options\] -- COMMAND/)
    expect(heapscope("run", "--json", "touch", "ran")).to be_refused(/-o FILE/)
    expect(heapscope("run", "-o", ".", "touch", "ran")).to be_refused(/cannot write/)
    expect(heapscope("run", "no-such-program")).to have_attributes(status: 127, stderr: /cannot run no-such-program/)
    expect(File).not_to exist("ran")
  end
end
