# frozen_string_literal: true

RSpec.describe "A cluster's footprint", :glibc do
  include_context "with an agent"

  let(:mb) { 1 << 20 }
  # The master has 64 MB. Each of two workers writes to 24 MB of that, fills a cache of 16 MB, and takes 12 MB in C.
  let(:master) { "#{LeakyExtension.loading}; TABLE = 's' * (64 << 20); module Shop; CACHE = []; end" }
  let(:stay) { "at_exit { Process.kill(:TERM, 0) }; sleep" }
  let(:forks) { <<~RUBY }
    2.times do
      fork do
        (0...(24 << 20)).step(4096) { TABLE.setbyte(_1, 0) }
        1024.times { Shop::CACHE << ('c' * 16_384) }
        Leaky.lose(12 << 20)
        warn "working"
        sleep
      end
    end
    #{stay}
  RUBY

  def with_cluster(setup = master, main: forks, **options)
    with_app(setup, main:, **options) do |app|
      app.await_output("working", times: 2)
      yield app
    end
  end

  def rollup(pid, field) = File.read("/proc/#{pid}/smaps_rollup").scan(/^#{field}: +(\d+)/).sum { _1[0].to_i << 10 }
  def about(megabytes) = be_within(2 * mb).of(megabytes * mb)

  def inside(app, *words)
    enter = ["nsenter", "--target", app.pid.to_s, "--user", "--mount", "--preserve-credentials"]
    run_command(*enter, *executable, "memory", app.pid.to_s, *words)
  end

  def without_agent = ENV["HEAPSCOPE_AGENT_DIR"] = File.expand_path("elsewhere")

  it "counts what the processes share once, beside the container's figures, with no agent" do
    with_cluster(within: container(2, 800)) do |app|
      without_agent
      pids = [app.pid, *children_of(app.pid)]
      answer = JSON.parse(inside(app, "--json").stdout, symbolize_names: true)

      expect(answer).to include(pss_bytes: be_within(2).percent_of(pids.sum { rollup(_1, "Pss") }), rss_bytes: be > 0,
                                limit_bytes: 1024 * mb, usage_bytes: 800 * mb, worker_bytes: about(54.5))
      expect(answer[:processes].drop(1))
        .to match([include(role: "worker", ppid: app.pid, shared_bytes: be > 40 * mb, parts: nil)] * 2)
      expect(inside(app).stdout)
        .to include("3 processes take", "800 MB of its limit of 1 GB", "has room for 4 more", "has no agent")
    end
  end

  it "says what a third worker then really costs" do
    third = forks.sub("2.times do", "work = proc do").sub("at_exit", "2.times(&work); trap(:USR1, &work); at_exit")
    with_cluster(main: third) do |app|
      without_agent
      before = cli_json("memory", app.pid.to_s)
      Process.kill(:USR1, app.pid)
      app.await_output("working", times: 3)

      expect(cli_json("memory", app.pid.to_s)[:pss_bytes] - before[:pss_bytes])
        .to be_within(3 * mb).of(before[:worker_bytes])
    end
  end

  it "divides each worker's private memory by its causes" do
    with_cluster do |app|
      expected = children_of(app.pid).to_h { [_1, rollup(_1, "Private_(?:Clean|Dirty)")] }
      workers = cli_json("memory", app.pid.to_s)[:processes].drop(1)

      expect(workers.to_h { [_1[:pid], _1[:parts].values.sum] })
        .to match(expected.transform_values { be_within(2).percent_of(_1) })
      expect(workers.map { _1[:parts] })
        .to all(include(inherited: about(26.5), built: about(16), native: about(12), other: be < mb))
      expect(workers.map { _1[:libraries][0] }).to all(include(name: "app", bytes: about(16), holders: ["Shop::CACHE"]))
      expect(cli("memory", app.pid.to_s).stdout)
        .to match(/^  Inherited, and since written to +2\d MB.*app +16 MB +mostly data.*heapscope tune/m)
        .and(match(/^  heapscope capture \d+ -o app.heap && heapscope heap app.heap$/))
        .and(satisfy { !_1.include?("Ruby objects") })
    end
  end

  it "names code that is spread over many classes by what their paths share" do
    define = "('Aa'..'Bn').each { |name| model = Object.const_set(name, Class.new).const_set(:Readers, Module.new); " \
             "300.times { model.module_eval(\"def field\#{_1} = 1\", __FILE__) } }"
    with_cluster("", main: "2.times { fork { #{define}; warn 'working'; sleep } }; #{stay}") do |app|
      expect(cli("memory", app.pid.to_s).stdout).to match(/^  app .*mostly code, as in \*::Readers$/)
    end
  end

  it "tells workers that load everything themselves to preload, though their master has no agent" do
    loading = "2.times { fork { HeapScope::Agent.start; ROWS = 'd' * (64 << 20); warn 'working'; sleep } }"
    with_cluster("", main: "HeapScope::Agent.stop; #{loading}; #{stay}") do |app|
      expect(cli("memory", app.pid.to_s)).to have_attributes(status: 0, stdout: include("preload_app!", "by estimate"))
    end
  end

  it "does not guess what a worker built, if it inherited much from a master that gives no figures" do
    with_cluster(main: forks.sub("at_exit", "HeapScope::Agent.stop; at_exit")) do |app|
      expect(cli_json("memory", children_of(app.pid).first.to_s)[:processes])
        .to match([include(basis: "undivided", libraries: [], parts: include(inherited: be > 0, other: about(29)))])
    end
  end

  it "points from a worker to its master, and leaves the libraries out under --in-process" do
    with_cluster do |app|
      expect(cli("memory", children_of(app.pid).first.to_s, "--in-process").stdout)
        .to include("For its whole cluster, run: heapscope memory #{app.pid}", "not divided by library")
        .and match(/built after the fork +1\d MB/)
    end
  end

  it "goes on without a worker that ends after it was counted" do
    with_cluster do |app|
      gone, left = children_of(app.pid)
      allow_any_instance_of(HeapScope::CLI.const_get(:Console)).to receive(:progress) do |_, text|
        Process.kill(:KILL, gone) if text.end_with?(" #{gone}")
        app.await("its end") { File.read("/proc/#{gone}/stat").include?(") Z ") } if text.end_with?(" #{gone}")
      end
      answer = cli_json("memory", app.pid.to_s)

      expect(answer[:processes].to_h { [_1[:pid], _1[:parts]] }).to include(gone => nil, left => include(:built))
      expect(cli_json("memory", app.pid.to_s)[:processes].map { _1[:pid] }).to eq([app.pid, left])
    end
  end

  it "gives the footprint of a container that is too full for any process to be asked" do
    with_cluster(main: forks.sub("fork do", "fork do HeapScope::Agent.stop"), within: container(2, 990)) do |app|
      expect(inside(app)).to have_attributes(status: have_attributes(exitstatus: 3),
                                             stdout: include("3 processes take", "for none"), stderr: /no room for a/)
    end
  end

  it "gives an upper bound for another user's processes, and says so" do
    skip "only root can be another user" unless Process.euid.zero?
    with_cluster do |app|
      without_agent
      result = run_ruby(<<~RUBY)
        require "heapscope/cli"
        HeapScope::CLI.run(%w[memory #{app.pid}]) # The other user may not be able to load the code.
        Dir.chdir("/")
        Process::UID.change_privilege(65_534)
        exit HeapScope::CLI.run(%w[memory #{app.pid}])
      RUBY

      expect(result).to have_attributes(status: be_success, stdout: include("3 processes take at most", "as root"))
    end
  end

  it "has the CPU time of the children that a process has waited for" do
    busy = "Process.wait(fork { nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.2 })"
    with_app("#{busy}; warn Process.times.to_a.sum") do |app|
      expect(HeapScope.const_get(:Footprint).of(app.pid).processes)
        .to match([have_attributes(cpu_seconds: be_within(0.1).of(app.output.to_f))])
    end
  end
end
