# frozen_string_literal: true

require "fileutils"

RSpec.describe "writing to trace_dir" do
  include TraceFiles

  let(:dir) { Dir.mktmpdir("heapscope-traces") }

  after { FileUtils.rm_rf(dir) }

  def run_traced(source, window: 3600)
    run_ruby(<<~RUBY, dir, env: { "HEAPSCOPE_TRACE_WINDOW" => window.to_s }, timeout: 60).check!
      DIR = ARGV[0]
      HeapScope.config.trace_dir = DIR
      def work(name, times = 1) = times.times { HeapScope.trace(name) { Object.new } }
      def await = (sleep 0.01 until yield)
      def windows = Dir.glob("**/*.window.json", base: DIR).size
      def scrape = HeapScope::Traces::Metrics.call("REQUEST_METHOD" => "GET")
      #{source}
    RUBY
  end

  def counted = samples(run_traced("puts scrape.last").stdout, :requests)

  it "counts nothing twice across forks" do
    run_traced(<<~RUBY)
      work("parent", 3)
      Process.wait(fork {})
      Process.wait(fork { work("child", 2) && Process.wait(fork { work("grandchild") }) })
      work("parent")
    RUBY
    expect([requests_in(dir), counted]).to all(eq("parent" => 4, "child" => 2, "grandchild" => 1))
  end

  it "goes on from the folder of 1.0, and keeps its new figures out of the files that 1.0 would rewrite" do
    FileUtils.cp_r(File.join(Subprocess::ROOT, "spec/fixtures/released-1.0/trace_dir/."), dir)
    before = [Dir.children(dir), JSON.parse(File.read("#{dir}/.heapscope-counters"))]
    scraped = run_traced(<<~RUBY).stdout
      HeapScope.trace("export") { $kept = "x" * 60_000_000 }
      HeapScope.const_get(:Tracing).finish
      puts scrape.last
    RUBY
    counters = JSON.parse(File.read("#{dir}/.heapscope-counters"))

    expect(samples(scraped, :rss_growth_bytes)).to match("export" => be > 50_000_000)
    expect(counters).to include(before[1].except("endpoints"))
    expect(counters["endpoints"].map { _1.keys.sort }.uniq).to eq([before[1]["endpoints"][0].keys.sort])
    expect((Dir.children(dir) - before[0]).grep(/json/)).to match([/Z-\h{24}-4\.window\.json\z/])
  end

  it "keeps both sides of Process.daemon" do
    run_traced(<<~RUBY)
      reader, writer = IO.pipe
      fork { work("before", 2) && Process.daemon && work("after", 3) }
      writer.close
      reader.read
    RUBY
    expect(requests_in(dir)).to eq("before" => 2, "after" => 3)
  end

  it "starts no thread until trace_dir is set, and then writes the earlier requests too" do
    result = run_traced(<<~RUBY, window: 0.02)
      HeapScope.config.trace_dir = nil
      work("early")
      print Thread.list.size
      HeapScope.config.trace_dir = DIR
      work("late")
      await { windows == 1 }
      exit!($stdout.flush && true)
    RUBY
    expect([result.stdout, requests_in(dir)]).to eq(["1", { "early" => 1, "late" => 1 }])
  end

  it "writes a request that a later exit handler makes" do
    run_traced('at_exit { work("last") }; work("first")')
    expect(requests_in(dir)).to eq("first" => 1, "last" => 1)
  end

  it "loses no count when processes and threads write at once" do
    run_traced(<<~RUBY, window: 0.01)
      4.times { fork { Array.new(3) { Thread.new { 50.times { work("a") && sleep(0.002) } } }.each(&:join) } }
      Process.waitall
    RUBY
    expect([requests_in(dir), counted]).to all(eq("a" => 600))
  end

  it "keeps no other process from the counters while it waits for the disk" do
    result = run_traced(<<~RUBY)
      File.prepend(Module.new do
        def fsync = File.open("\#{DIR}/.heapscope-counters.lock", "a") { p _1.flock(File::LOCK_EX | File::LOCK_NB) }
      end)
      work("a")
    RUBY
    expect([result.stdout.split.uniq, counted]).to eq([["0"], { "a" => 1 }])
  end

  {
    "cannot be made" => ['File.write(DIR + "/a", ""); HeapScope.config.trace_dir = DIR + "/a/b"',
                         'File.unlink(DIR + "/a")', "a/b"],
    "takes no more bytes" => ['trap(:XFSZ, "IGNORE"); Process.setrlimit(:FSIZE, 0, Process::RLIM_INFINITY)',
                              "Process.setrlimit(:FSIZE, Process::RLIM_INFINITY)", "."]
  }.each do |trouble, (break_it, mend_it, folder)|
    it "warns once, and keeps the data, while the folder #{trouble}" do
      result = run_traced(<<~RUBY, window: 0.01)
        require "stringio"
        $stderr = StringIO.new
        #{break_it}
        work("a")
        await { $stderr.string.size.positive? }
        20.times { work("a") && sleep(0.01) }
        #{mend_it}
        await { windows.positive? }
        puts $stderr.string
      RUBY
      expect(result.stdout.lines).to match([/Could not write traces to .*: (Not a directory|File too large)/])
      expect(requests_in(File.join(dir, folder))).to eq("a" => 21)
      expect(Dir.children(File.join(dir, folder)).grep(/tmp\z/)).to be_empty
    end
  end

  describe "the counters" do
    it "stay as they are when the windows go" do
      run_traced('work("a", 3)')
      FileUtils.rm(Dir["#{dir}/*.json"])
      run_traced('work("a", 2)')
      expect(counted).to eq("a" => 5)
    end

    it "have bounded labels that still add up" do
      2.times { |round| run_traced(%(700.times { |number| work("#{round}-\#{number}") })) }
      expect(counted).to have_attributes(size: 1001).and include("(other)" => 400)
    end

    it "fail the scrape while damaged, and then start again under another source" do
      run_traced('work("a", 3)')
      before = run_traced("puts scrape.last").stdout[/source="\h+"/]
      File.write("#{dir}/.heapscope-counters", '{"version":1,"source":"x","endpoints":[{"name":"a"}]}')
      result = run_traced('print scrape.first; work("a")')
      expect([result.stdout, result.stderr]).to match(["503", /damaged/])
      expect(counted).to eq("a" => 1)
      expect(run_traced("puts scrape.last").stdout).not_to include(before)
    end

    it "cover one process without trace_dir, say so, and do not fall with the estimate", :hook do
      first, second = run_traced(<<~RUBY).stdout.split("---")
        HeapScope.config.trace_dir = nil
        def make(objects, rate)
          HeapScope.config.trace_rate = rate
          HeapScope.trace("a") { objects -= [objects].size while objects.positive? }
        end
        make(1000, 1.0)
        9.times { make(1000, 0.0) }
        puts scrape.last, "---"
        make(10, 1.0)
        puts scrape.last
      RUBY
      expect(first).to start_with("# These counters cover only the process that answered")
      expect([first, second].map { |text| samples(text, :allocations)["a"] }).to eq([10_000, 10_010])
    end
  end
end
