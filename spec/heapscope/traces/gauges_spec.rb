# frozen_string_literal: true

require "fileutils"

RSpec.describe "the memory gauges" do
  include TraceFiles

  let(:dir) { Dir.mktmpdir("heapscope-traces") }
  let(:board) { "#{dir}/.heapscope-gauges" }
  let(:fixture) { "#{Subprocess::ROOT}/spec/fixtures/gauges-1/.heapscope-gauges/5f1c0e7a9b3d2468-4242.json" }

  before { skip "the parts of RSS need Linux" unless RUBY_PLATFORM.include?("linux") }
  after { FileUtils.rm_rf(dir) }

  def run_gauged(source, folder: dir, env: {})
    ruby_json(<<~RUBY, env: { "HEAPSCOPE_TRACE_WINDOW" => "0.02", **env }, timeout: 60)
      HeapScope.config.trace_dir = #{folder.inspect}
      def await = (sleep 0.01 until yield)
      def scrape = HeapScope::Traces::Metrics.call("REQUEST_METHOD" => "GET").last.join
      def pids = scrape.scan(/^heapscope_rss_bytes.*pid="(\\d+)"/).flatten.map(&:to_i).sort
      def parts(pid = $$) = scrape.scan(/pid="\#{pid}".*part="(\\w+)"} (\\d+)/).to_h.transform_values(&:to_i)
      def worker = fork { HeapScope.trace("a") { yield if block_given? } || sleep }
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  # A copy of the fixture, which is from another host.
  def post(pid, **changes)
    FileUtils.mkdir_p(board)
    fields = JSON.parse(File.read(fixture), symbolize_names: true).merge(pid:, **changes)
    "#{board}/#{fields[:space]}-#{pid}.json".tap { |path| File.write(path, JSON.generate(fields)) }
  end

  Allocators::ALL.each do |allocator, env|
    it "tell objects from buffers, and sum to RSS, with #{allocator}", allocator do
      before, objects, buffers, rss, text = run_gauged(<<~RUBY, folder: nil, env:)
        def settled = sleep(0.7) && parts
        readings = [parts]
        $list = nil
        1_000_000.times { $list = [$list] }
        readings << settled
        $buffers = Array.new(5000) { "x" * 10_000 }
        [*readings, settled, File.read("/proc/self/status")[/VmRSS:\\s+(\\d+)/, 1].to_i * 1024, scrape]
      RUBY
      expect(objects[:ruby_heap] - before[:ruby_heap]).to be_between(38_000_000, 80_000_000)
      expect(buffers[:allocator_used] - objects[:allocator_used]).to be_within(4e6).of(50_000_000)
      expect(buffers.values.sum).to be_within(2e6).of(rss)
      expect(text.scan(/part="\w+"} (\d+)/).flatten.sum(&:to_i)).to eq(text[/^heapscope_rss_bytes.* (\d+)/, 1].to_i)
    end
  end

  it "show what the allocator keeps, and a scrape runs no GC, makes no child and gives none of it back", :glibc do
    free, *states = run_gauged(<<~RUBY, folder: nil, env: Allocators::GLIBC)
      $kept = Array.new(1000) { "x" * 60_000 }.each_slice(10).map { |first, *rest| rest.each(&:clear) && first }
      scrape
      GC.start
      state = -> { [GC.count, File.read("/proc/self/stat").split[10], File.read("/proc/self/statm").split[1].to_i] }
      before = state.call
      [parts["allocator_free"], before, state.call]
    RUBY
    collections, faults_of_children, pages = states.first
    expect(free).to be > 45_000_000
    expect(states.last).to match([collections, faults_of_children, be >= pages])
  end

  it "cover every living worker, idle or not, and drop one that is killed or exits" do
    result = run_gauged(<<~RUBY)
      workers = [worker, worker, worker { $big = "x" * 80_000_000; nil }]
      await { pids == workers.sort && parts(workers.last).values.sum > 80e6 }
      small = parts(workers.first).values.sum
      left = %i[KILL TERM].zip(workers).map { |signal, pid| Process.kill(signal, pid) && Process.wait(pid) && pids }
      await { Dir.children(#{board.dump}).grep(/json/).size == 1 }
      Process.kill(:TERM, workers.last) && Process.waitall
      { workers:, small:, left: }
    RUBY
    expect(result).to include(left: [result[:workers].drop(1).sort, result[:workers].drop(2)], small: be < 60_000_000)
    expect(Dir.children(board).grep(/json/)).to be_empty
    expect(requests_in(dir)).to eq("a" => 3)
  end

  it "serve a file of version 1 from another host, with its name escaped" do
    FileUtils.cp_r(File.dirname(fixture), dir)
    post(1, host: %(a"} 1\nb))
    File.write(file = "#{dir}/scrape.txt", text = run_gauged("scrape"))
    expect(text).to include(%(heapscope_rss_bytes{host="web1",pid="4242",process="5f1c0e7a9b3d2468-4242"} 18403328\n),
                            'host="a\"} 1\nb"')
    run_command("sh", "-c", 'promtool check metrics <"$0"', file).check!
  end

  it "leave out files that are expired, newer or damaged" do
    post(1)
    post(2, expires_at: Time.now.to_i - 1)
    post(3, version: 2)
    post(4, parts: { jit: "many" })
    File.write(post(5), '{"version":1,')
    FileUtils.cp(post(1), post(6))
    expect(run_gauged("pids")).to eq([1])
  end

  it "remove old files of their own, and no others" do
    old = [post(1), "#{board}/.heapscope-#{"0" * 16}.tmp", "#{board}/notes.json"]
    FileUtils.touch(old, mtime: Time.now - (5 * 3600))
    fresh = post(2)
    run_gauged(%(HeapScope.trace("a") {}; await { #{old.first(2)}.none? { File.exist?(_1) } }))
    expect(Dir.children(board)).to contain_exactly("notes.json", File.basename(fresh))
  end

  it "cost one warning, and no counter, while they cannot be written" do
    File.write(board, "")
    log, text = run_gauged(<<~RUBY)
      require "stringio"
      $stderr = StringIO.new
      HeapScope.trace("a") {}
      await { $stderr.string.size.positive? }
      sleep 0.2
      [$stderr.string.dup, scrape]
    RUBY
    expect(log.lines).to match([/Could not update the memory gauges in .*: Not a directory/])
    expect(samples(text, :requests)).to eq("a" => 1)
  end

  it "have example alerts that promtool accepts, and that pass their tests" do
    chdir = "#{Subprocess::ROOT}/examples/prometheus"
    expect(run_command("promtool", "check", "rules", "alerts.yml", chdir:).check!.stdout).to include("4 rules found")
    expect(run_command("promtool", "test", "rules", "alerts_test.yml", chdir:).check!.stdout).to include("SUCCESS")
  end
end
