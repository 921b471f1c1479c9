# frozen_string_literal: true

require "fileutils"
require "logger"
require "stringio"

RSpec.describe "Traces.load" do
  include TraceFiles

  let(:dir) { Dir.mktmpdir("heapscope-traces") }
  let(:log) { StringIO.new }
  let(:noon) { Time.utc(2026, 1, 31, 12) }

  before { HeapScope.config.logger = Logger.new(log) }
  after { FileUtils.rm_rf(dir) }

  it "reads format 1" do
    posts = HeapScope::Traces.load(TraceFiles::VERSION_ONE)["posts"]
    expect([posts.requests, posts.total_allocations, posts.spans.map(&:name)]).to eq([2, 402, ["render"]])
  end

  it "reads revision 2 and its counters, and sums it with format 1" do
    HeapScope.config.trace_dir = TraceFiles::REVISION_TWO
    traces = HeapScope::Traces.load(TraceFiles::REVISION_TWO, TraceFiles::VERSION_ONE)
    scraped = HeapScope::Traces::Metrics.call("REQUEST_METHOD" => "GET").last.join

    expect(traces["posts"]).to have_attributes(requests: 7, first_requests: include(requests: 1),
                                               allocated_bytes: include(mean: be_within(1000).of(100_000)))
    expect(traces.to_text).to match(/\Aexport bloats .* app\.rb:5 held 57 MB/)
    expect(samples(scraped, :allocated_bytes)).to include("export" => be_within(1000).of(60_000_000))
  end

  it "reads revision 4 as it does the same requests in earlier revisions" do
    traces = HeapScope::Traces.load(TraceFiles::REVISION_FOUR)
    expect(traces.to_h).to eq(HeapScope::Traces.load(TraceFiles::REVISION_TWO, TraceFiles::REVISION_THREE).to_h)
    expect(traces["export"].byte_sites.first).to include(site: "app.rb:5")
  end

  it "counts a file once, however it is named or copied" do
    window = write_window(dir, noon)
    FileUtils.cp(TraceFiles::VERSION_ONE, saved = "#{dir}/saved.json")
    File.symlink(saved, "#{dir}/link.json")
    FileUtils.cp(window, FileUtils.mkdir("#{dir}/copy").first)
    expect(requests_in(dir, window, saved, "#{dir}/copy", "#{dir}/.")).to eq("posts" => 4, "jobs" => 2)
  end

  it "sums many windows as it does the same files under other names, and one that an editor has saved" do
    windows = Array.new(70) { write_window(dir, noon + _1) }
    File.write(windows.last, "\uFEFF#{File.read(windows.last)}\r\n".encode("UTF-16LE"))
    renamed = FileUtils.mkdir("#{dir}/renamed").first
    windows.each_with_index { |path, index| FileUtils.cp(path, "#{renamed}/#{index}.json") }

    expect(requests_in(dir)).to eq("posts" => 140, "jobs" => 70)
    expect(HeapScope::Traces.load(dir).to_h).to eq(HeapScope::Traces.load(renamed).to_h)
  end

  it "takes the files that overlap the range" do
    4.times { |step| write_window(dir, noon + (step * 600)) }
    expect(requests_in(dir, since: noon + 1)["jobs"]).to eq(3)
    expect(requests_in(dir, till: "2026-01-31T12:09:30Z")["jobs"]).to eq(2)
    expect(requests_in(dir, since: noon.to_i + 600, till: noon + 601)["jobs"]).to eq(1)
  end

  it "says so when the range has no data" do
    write_window(dir, noon)
    expect(HeapScope::Traces.load(dir, since: noon + 60).to_text).to include("No requests", "2026-01-31 12:01:00 UTC")
    expect(HeapScope::Traces.load(dir, till: noon - 120).to_text).to include("No requests", "2026-01-31 11:58:00 UTC")
  end

  it "skips each unusable file with a warning that gives the cause" do
    text = File.read(write_window(dir, noon))
    { cut: text[0, 90], other: "{}", newer: text.sub('"version":1', '"version":2'), large: "" }.each do |name, contents|
      File.write("#{dir}/#{name}.json", contents)
    end
    File.truncate("#{dir}/large.json", 65 << 20)
    expect(HeapScope::Traces.load(dir).to_text).to include("Skipped 4 files", "posts")
    expect(log.string).to include("cut.json: it is empty or cut off", "other.json: it is not a file of traces",
                                  "newer.json: it has format 2", "large.json: the file is over the limit of 64")
  end

  it "refuses a missing path, an empty folder and a folder with nothing readable" do
    error = HeapScope::InvalidReportError
    expect { requests_in(TraceFiles::VERSION_ONE, "#{dir}/gone.json") }.to raise_error(error, /gone.json.*No such file/)
    expect { requests_in(dir) }.to raise_error(error, /no files of traces/)
    File.write("#{dir}/bad.json", "{")
    expect { requests_in(dir) }.to raise_error(error, /no traces could be read.*bad.json/)
  end

  it "refuses wrong arguments" do
    expect { requests_in }.to raise_error(ArgumentError, /at least one/)
    expect { requests_in(dir, since: "lunch") }.to raise_error(ArgumentError, /since must be a Time/)
    expect { requests_in(dir, since: noon, till: noon - 1) }.to raise_error(ArgumentError, /is after till/)
  end

  describe "beside merging and removal" do
    let(:keeper) do
      require "heapscope/traces/store/housekeeper"
      HeapScope.const_get(:TraceStore)::Housekeeper.new(dir)
    end

    def kinds = Dir.children(dir).grep(/\.(window|hour)\.json\z/) { Regexp.last_match(1) }.tally
    def old_windows(count) = Array.new(count) { write_window(dir, noon_yesterday) }
    def noon_yesterday = @noon_yesterday ||= Time.now - 86_400

    it "merges old hours, removes expired ones, and leaves all else" do
      old_windows(3)
      [60, 3500, 13 * 86_400, 15 * 86_400].each { |age| write_window(dir, Time.now - age) }
      others = %w[notes.txt heapscope-20200101T000000Z-mine.window.json.gz .other.tmp].map { "#{dir}/#{_1}" }
      FileUtils.touch([*others, stale = "#{dir}/.heapscope-#{"0" * 16}.tmp"], mtime: Time.at(0))
      keeper.tidy(merge: true)
      expect([kinds, requests_in(dir)["jobs"]]).to eq([{ "hour" => 2, "window" => 2 }, 6])
      expect([*others, stale].select { |path| File.exist?(path) }).to eq(others)
    end

    it "keeps every line in a merge, and takes in a window that an editor has saved" do
      File.write(edited = old_windows(3).last, "\uFEFF#{File.read(edited)}".encode("UTF-16LE"))
      before = HeapScope::Traces.load(dir).export(:folded)
      keeper.tidy(merge: true)
      expect([kinds, HeapScope::Traces.load(dir).export(:folded)]).to eq([{ "hour" => 1 }, before])
      expect(before).to include("posts;render;-e:1;Array 1200")
    end

    it "merges the windows of 1.0 apart, under a name that 1.0 knows" do
      old_windows(4).first(2).each { |path| File.rename(path, path.sub(".window", "-2.window")) }
      keeper.tidy(merge: true)
      expect([Dir.glob("*.json", base: dir).map { _1[/(-2)?\.\w+\.json\z/] }.sort, requests_in(dir)["jobs"]])
        .to eq([%w[-2.hour.json .hour.json], 4])
    end

    it "counts each window once after a merge that stopped among its removals" do
      kept = old_windows(4).first(2).to_h { |path| [path, File.read(path)] }
      keeper.tidy(merge: true)
      kept.each { |path, text| File.write(path, text) }
      old_windows(1)
      expect(requests_in(dir)["jobs"]).to eq(5)
      keeper.tidy(merge: true)
      expect([kinds, requests_in(dir)["jobs"]]).to eq([{ "hour" => 2 }, 5])
    end

    it "keeps a damaged window out of the merge, and on disk" do
      File.write(damaged = old_windows(3).first, "{")
      keeper.tidy(merge: true)
      expect([File.read(damaged), requests_in(dir)["jobs"]]).to eq(["{", 2])
    end

    it "is whole when a merge runs in the middle of a reading" do
      old_windows(5)
      allow(HeapScope.const_get(:Native)::Totals).to receive(:of_files).and_wrap_original do |read, paths, *range|
        keeper.tidy(merge: true) if paths.size == 5
        read.call(paths, *range)
      end
      expect([requests_in(dir)["jobs"], kinds, log.string]).to eq([5, { "hour" => 1 }, ""])
    end

    it "shows on the dashboard what a fresh reading has, as windows come, merge, age and go, and reads each once" do
      HeapScope.config.trace_dir = dir
      shown = lambda do |hours = 48|
        page = HeapScope::Traces::Dashboard.call("REQUEST_METHOD" => "GET", "QUERY_STRING" => "hours=#{hours}").last
        page.join[/Allocations in (\d+) requests/, 1].to_i / 3
      end
      File.write(old_windows(4).first, "{")
      counts = [shown.call]
      newest = write_window(dir, Time.now)
      allow(totals = HeapScope.const_get(:Native)::Totals).to receive(:of_files).and_call_original
      counts.push(shown.call, shown.call)
      expect(totals).to have_received(:of_files).with(include(newest), any_args).once
      keeper.tidy(merge: true)
      counts.push(shown.call, shown.call(2), shown.call, File.unlink(newest) && shown.call)

      expect(counts).to eq([3, 4, 4, 4, 1, 4, 3])
    end

    it "is whole while several processes merge at once" do
      old_windows(300)
      writers = Array.new(3) { Thread.new { run_ruby(<<~RUBY, dir, env: { "HEAPSCOPE_TRACE_WINDOW" => "0.01" }) } }
        HeapScope.config.trace_dir = ARGV[0]
        HeapScope.trace("new") { sleep 0.01 until Dir.children(ARGV[0]).size < 20 }
      RUBY
      seen = []
      seen |= [requests_in(dir)["jobs"]] while writers.any?(&:alive?)
      writers.each { |writer| writer.value.check! }
      expect([seen, kinds["hour"], requests_in(dir)]).to eq([[300], 1, { "posts" => 600, "jobs" => 300, "new" => 3 }])
    end
  end
end
