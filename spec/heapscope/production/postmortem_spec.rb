# frozen_string_literal: true

RSpec.describe "heapscope postmortem" do
  include_context "with a recorder"

  let(:leak) { "work_for(6) { HeapScope.trace('Import') { Audit.record }; HeapScope.trace('Show') { 'x' * 9000 } }" }
  let(:fixture) { File.join(Subprocess::ROOT, "spec/fixtures/records-1") }

  it "names a leak in two killed workers once, with its line and its source, and no value", :hook do
    record("2.times.map { fork { #{leak}; die } }.each { Process.wait(_1) }").check!
    FileUtils.mkdir("hosts")
    FileUtils.cp_r("records", "hosts/web-1")
    answer = postmortem("hosts")

    expect(answer[:holders]).to match([include(path: "Audit::LOG", sources: [include(name: "Import")])])
    expect(answer[:holders][0][:allocation_sites][0][:site]).to end_with("program.rb:8")
    expect(answer[:processes].take(2)).to match([include(state: "killed", causes: [include(kind: "ruby_leak")])] * 2)
    expect(cli("postmortem", "records", "hosts")).to have_attributes(status: 1, stdout: start_with("2 processes were"))
    expect(contents).to include("Import").and(satisfy { !_1.include?("s3cret") })
  end

  it "blames a peak on the request that made it, with its line" do
    record(<<~RUBY, settings: "")
      Thread.new { HeapScope.trace("Bystander") { loop { sleep 0.01 } } }
      HeapScope.trace("Export") do
        rows = Array.new(100) { sleep 0.02; "x" * 1_000_000 }
        die
      end
    RUBY

    expect(cli("postmortem", "records")).to have_attributes(
      status: 0, stdout: match(/A peak: Export raised RSS by \d\d MB, at \S*program.rb:14. It was still in flight/)
    )
  end

  it "has a line for a job whose rise was too quick to be seen" do
    record(<<~RUBY, settings: "")
      def located = File.read(Dir["records/*/timeline"].first).scan('"site":"').size
      2.times { |run| HeapScope.trace("Digest") { Audit::LOG << "x" * 40_000_000; sleep 0.01 until located > run } }
      sleep 0.5
      die
    RUBY

    expect(processes[0][:causes]).to match([include(name: "Digest", runs: 2, site: end_with("program.rb:13"))])
  end

  it "says that the allocator keeps what was freed" do
    record(<<~RUBY)
      File.open("records/.capture.lock", "w") do |lock|
        lock.flock(File::LOCK_EX)
        $kept = Array.new(100_000) { "x" * 1000 }
        $kept.select!.with_index { |_, index| index % 500 == 0 }
        3.times { GC.start }
      end
      work_for(captures + 1) {}
      die
    RUBY

    expect(processes[0][:causes])
      .to match([include(kind: "allocator", bytes: be > 8e7, advice: include(/malloc_trim/))])
  end

  it "names a leak whose captures came ever closer together" do
    record(<<~RUBY)
      File.open("records/.capture.lock", "w") do |lock|
        [100, 400, 300, 200, 60, 60].each_with_index do |requests, index|
          lock.flock(File::LOCK_EX)
          requests.times { HeapScope.trace("Import") { Audit.record } }
          GC.start
          sleep 0.5
          lock.flock(File::LOCK_UN)
          work_for(index + 1) {}
        end
      end
      die
    RUBY

    expect(postmortem[:holders]).to match([include(path: "Audit::LOG")])
    expect(cli_json("postmortem", "records", "--ignore", "Audit::LOG"))
      .to include(holders: [], set_aside: include(include(path: "Audit::LOG")))
  end

  it "does not call a cache a leak once it has long been full" do
    record(<<~RUBY)
      work_for(5) { HeapScope.trace("Fill") { Audit.record } }
      300.times { 50.times { HeapScope.trace("Read") {} }; sleep 0.01 }
      die
    RUBY

    expect(postmortem).to include(holders: [], processes: [include(causes: [{ kind: "healthy" }])])
  end

  it "names a cache that was still filling, with its bound, though it grew by half between each reading and its fork" do
    record(<<~RUBY)
      RECENT = Array.new(200)
      def note(text) = (RECENT << text; RECENT.shift if RECENT.size > 100_000)
      late = Module.new { def readings = super.tap { (RECENT.size / 2).times { note("x" * 5000) } } }
      HeapScope.const_get(:Bounds)::Growing.singleton_class.prepend(late)
      work_for(5) { HeapScope.trace("Fill") { note("x" * 20_000) } }
      die
    RUBY

    expect(cli("postmortem", "records"))
      .to have_attributes(status: 0, stdout: /RECENT is still filling, and \S+ bounds it/)
  end

  it "cannot tell from two captures, and says what grew" do
    record("work_for(1) { Audit.record }; 200.times { Audit.record }; work_for(2) {}; die")

    expect(cli("postmortem", "records"))
      .to have_attributes(status: 3, stdout: include("Cannot tell", "Audit::LOG grew most", "Inconclusive"))
  end

  it "tells a living worker from a killed one" do
    program = "HeapScope::Recorder.start(dir: #{File.expand_path("records").dump}); " \
              "Process.wait(fork { HeapScope.trace('Job') { Process.kill(:KILL, $$) } }); warn 'ready'; sleep"
    with_server([*Subprocess::RUBY, "-rheapscope", "-e", program]) do |app|
      app.await_output("ready")

      expect(processes.map { [_1[:state], _1[:pid] == app.pid] }).to eq([["killed", false], ["running", true]])
    end
  end

  it "opens the folder after a kill at any moment" do
    record(<<~RUBY, settings: "every: 0.05").check!
      8.times do
        pid = fork { loop { HeapScope.trace("Job") { Audit.record }; sleep 0.001 } }
        sleep rand(0.2..0.6)
        Process.kill(:KILL, pid)
        Process.wait(pid)
      end
    RUBY

    expect(cli("postmortem", "records")).to have_attributes(stderr: "", stdout: start_with("8 processes were killed"))
  end

  describe "on the records of format 1" do
    before { FileUtils.cp_r(fixture, "records") }

    let(:folder) { Dir["records/*"].first }

    it "gives the leak and the peak, and saves them" do
      result = cli("postmortem", "records", "-o", "answer.json", "--html", "page.html")

      expect(result).to have_attributes(status: 1, stdout: include("A Ruby leak: Audit::LOG", "A peak: Export"))
      expect(HeapScope::Report.load("answer.json").holders.map(&:path)).to eq(["Audit::LOG"])
      expect(File.read("page.html", encoding: "UTF-8")).to include("Its RSS over its life")
    end

    it "skips a damaged capture and a damaged line, with a warning for each" do
      File.truncate(Dir["#{folder}/capture-*"].first, 500)
      File.binwrite("#{folder}/timeline", File.binread("#{folder}/timeline").sub('{"tick"', "\0\xFF".b))
      result = cli("postmortem", "records")

      expect(result.stderr.lines).to match([/skipped .*capture-0+.heap: .*cut off/, /skipped 1 damaged line of/])
      expect(result).to have_attributes(status: 1, stdout: include("A Ruby leak: Audit::LOG"))
    end

    it "says of each of many processes what it says of that one alone, with its warnings in order" do
      copies = Array.new(6) do |index|
        FileUtils.cp_r(folder, copy = "many/#{index}".tap { FileUtils.mkdir_p("many") })
        File.binwrite("#{copy}/timeline", File.binread("#{copy}/timeline").sub(/"pid":\d+/, %("pid":#{index + 1})))
        copy.tap { Dir["#{copy}/capture-*"].last(index % 3).each { |capture| File.truncate(capture, 500) } }
      end
      together, *alone = ["many", *copies].map { cli("postmortem", _1, "--json") }
      facts = ->(result) { JSON.parse(result.stdout)["processes"] }

      expect(facts.call(together)).to match_array(alone.flat_map(&facts)).and have_attributes(size: 6)
      expect(together.stderr).to eq(alone.map(&:stderr).join).and include("many/5")
    end

    it "has one entry for the processes with the same ending and causes, and the worst first" do
      { 1 => [], 2 => [], 3 => ['"Export"', '"Report"'], 4 => [/^\{"surge".*/, ""] }.each do |pid, (from, to)|
        FileUtils.cp_r(folder, copy = "records/z#{pid}")
        text = File.binread("#{copy}/timeline").sub(/"pid":\d+/, %("pid":#{pid}))
        File.binwrite("#{copy}/timeline", from ? text.gsub(from, to) : text)
      end
      text = cli("postmortem", "records").stdout

      expect(text.scan(/^web-1 pid \d+ \(app.rb\)(.*): killed/).flatten).to contain_exactly(" and 2 like it", "", "")
      expect(text.scan(/^web-1 pid (\d+)/).last).to eq(["4"])
      expect([text, processes.size]).to match([/2 more were killed: web-1 pid .*\n +RSS there reached 116 MB/, 5])
    end

    it "gives a process the line and the job that another has for the same leak" do
      whole = HeapScope.const_get(:Postmortem).new(["records"], double(progress: nil))
      facts, = whole.processes
      blind = facts.merge(pid: 1, causes: facts[:causes].map { _1[:fingerprint] ? _1.merge(site: nil, jobs: []) : _1 })

      expect(HeapScope.const_get(:PostmortemOutline).new([blind, facts], whole.report).to_text)
        .to match(/^web-1 pid 1 .*Audit::LOG took about 4.8 MB, in Import, at app.rb:6/m)
    end

    it "still reads the captures if the timeline is lost" do
      File.write("#{folder}/timeline", "")

      expect(cli("postmortem", "records"))
        .to have_attributes(status: 1, stdout: include("Audit::LOG"), stderr: /\A.*skipped .*not a timeline.*\n\z/)
    end

    it "reads one process's folder, whatever its name" do
      FileUtils.mv(folder, "caf\u00e9 [1]*")

      expect(processes("caf\u00e9 [1]*").map { kinds(_1) }).to eq([%w[peak ruby_leak]])
    end
  end

  describe "on the records of format 2" do
    before { FileUtils.cp_r(File.join(Subprocess::ROOT, "spec/fixtures/records-2"), "records") }

    def edit(from, to) = Dir["records/*/timeline"].each { File.binwrite(_1, File.binread(_1).sub(from, to)) }

    it "hands out the whole rise, the largest part first" do
      process, = processes
      text = cli("postmortem", "records", "--html", "page.html").stdout

      expect(process[:causes]).to match([include(name: "DigestJob", runs: 3, site: "app.rb:9", bytes: be > 1e8),
                                         include(name: "HOOKS", jobs: ["WebhookJob"], site: "app.rb:5")])
      expect(process[:causes].sum { _1[:bytes] } + process[:unexplained_bytes]).to eq(process[:rise_bytes])
      expect([text, File.binread("page.html")].map { _1[/DigestJob|HOOKS/] }).to eq(%w[DigestJob DigestJob])
      expect(text).to start_with("1 process crashed with an exception").and include("IOError at app.rb:")
    end

    { '"rss_limit":null' => "nothing here shows that memory was the reason",
      '"rss_limit":4294967296' => "of 4 GB, so memory is unlikely to be the reason.",
      '"rss_limit":150000000' => "so memory is the likely reason" }.each do |limit, words|
      it "says of a kill with #{limit}: #{words}" do
        edit(/^\{"crash".*/, "")
        edit('"rss_limit":null', limit)

        expect(cli("postmortem", "records").stdout).to start_with("1 process was killed").and include(words)
      end
    end
  end

  it "judges a killed worker by its cluster's PSS, which counts what the workers share once" do
    result = record(<<~RUBY, settings: "rss_limit: 1 << 30").check!
      shared = "s" * (64 << 20)
      workers = Array.new(3) { fork { own = "o" * (16 << 20); sleep } }
      sizes = -> { [$$, *workers].sum { File.read("/proc/\#{_1}/smaps_rollup")[/^Pss: +(\\d+)/, 1].to_i << 10 } }
      timeline = Dir["records/*-\#{workers[0]}-*/timeline"].first until timeline
      sleep 0.05 until File.read(timeline).scan('"pss"').size > 5
      puts sizes.call
      workers.each { Process.kill(:KILL, _1) }
      Process.waitall
    RUBY

    expect(processes.select { _1[:state] == "killed" }.map { _1[:highest_pss_bytes] })
      .to match([be_within(5).percent_of(result.stdout.to_i)] * 3)
  end

  describe "on the records of format 3, of a worker of 100 MB in a cluster of 135 MB" do
    before { FileUtils.cp_r(File.join(Subprocess::ROOT, "spec/fixtures/records-3"), "records") }

    def edit(from, to) = Dir["records/*/timeline"].each { File.binwrite(_1, File.binread(_1).sub(from, to)) }

    { container_limit: "of the container's limit of 150 MB, so memory is the likely reason.",
      rss_limit: "of its limit of 150 MB, so memory is the likely reason if that limit is for the whole cluster." }
      .each do |limit, words|
      it "holds the cluster's PSS against the #{limit}" do
        edit(%("#{limit}":null), %("#{limit}":#{150 << 20}))

        expect(cli("postmortem", "records").stdout).to include("its cluster's PSS reached 9", words, "Cluster")
      end
    end

    it "takes a limit that the cluster has long been above for each worker's" do
      edit('"rss_limit":null', %("rss_limit":#{134 << 20}))
      edit(/\z/, %({"tick":{"age":99,"rss":#{96 << 20},"high":#{96 << 20},"requests":0,"pss":#{145 << 20}}}\n))

      expect(cli("postmortem", "records").stdout).to include("its RSS reached 72%", "unlikely to be the reason")
    end
  end

  it "refuses what is not the recorder's folder" do
    FileUtils.mkdir("empty")

    expect(cli("postmortem", "missing")).to be_refused(/missing does not exist/)
    expect(cli("postmortem", Dir["*.json"].first)).to be_refused(/is not a folder/)
    expect(cli("postmortem", "empty")).to be_refused(/empty has no record/)
  end
end
