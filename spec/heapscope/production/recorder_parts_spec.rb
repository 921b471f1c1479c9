# frozen_string_literal: true

require "fileutils"

RSpec.describe "The recorder's parts" do
  let(:records) { HeapScope::Recorder && HeapScope.const_get(:Records) }
  let(:mb) { 1 << 20 }

  around { |example| Dir.mktmpdir("heapscope-records") { |dir| Dir.chdir(dir) { example.run } } }

  def write(path, text = "", size: text.size)
    FileUtils.mkdir_p(File.dirname(path))
    File.write(path, text)
    File.truncate(path, size)
  end

  describe "the schedule" do
    # The seconds of each capture, and how many seconds had lines. The block gives RSS in MB, and the requests.
    def state(time, megabytes, requests = 0, cluster = nil)
      records::Schedule::State.new(time, (megabytes * mb).to_i, requests.to_i, cluster && (cluster * mb))
    end

    def run(seconds, limit: nil)
      schedule = records::Schedule.new(600, limit && (limit * mb), state(0, 100))
      steps = (0..seconds).map do |time|
        now = state(time, *yield(time))
        schedule.step(now).tap { |step| schedule.captured(now) if step == :capture }
      end
      [steps.each_index.select { steps[_1] == :capture }, steps.count(:record)]
    end

    it "captures early and then at each interval while RSS rises, with lines just before each" do
      expect(run(2000) { |time| 100 + (time / 50.0) }).to eq([[60, 660, 1260, 1860], 40])
    end

    it "does nothing while RSS is level, and begins again when it rises" do
      expect(run(6000) { |time| time < 5000 ? 100 : 120 }).to eq([[5010], 10])
    end

    it "follows a leak that is below an earlier peak" do
      captures, = run(3000) { |time| time.between?(30, 100) ? 900 : 100 + (time / 50.0) }
      expect(captures.size).to eq(5)
    end

    it "captures once as RSS nears the limit, and again only after it has been far from it" do
      captures, = run(700, limit: 1000) { |time| { 0 => 100, 1 => 860, 65 => 700, 66 => 851 }.fetch(time / 10, 840) }
      expect(captures).to eq([10, 660])
    end

    it "captures as its cluster's PSS nears the limit, and again if its own RSS does" do
      expect(run(99, limit: 1000) { |time| [time < 90 ? 100 : 900, 0, time < 70 ? 800 : 950] }.first).to eq([70, 90])
    end

    it "keeps to its times under a limit for each worker, which the cluster passes as it boots" do
      expect(run(700, limit: 500) { |time| [100 + (time / 50.0), 0, [time * 100, 900].min] }.first).to eq([60, 660])
    end

    it "does not capture at every swing around the limit" do
      expect(run(1200, limit: 1000) { |time| time.odd? ? 900 : 500 }.first.size).to be <= 4
    end

    it "takes one more capture after much work with no rise, and none after idling" do
      rss = ->(time) { 100 + ([time, 1260].min / 50.0) }
      expect(run(20_000) { |time| [rss.call(time), time] }.first).to eq([60, 660, 1260, 3070])
      expect(run(20_000) { |time| [rss.call(time), [time, 1300].min] }.first).to eq([60, 660, 1260])
    end
  end

  describe "a record's captures" do
    def kept(count, megabytes)
      record = records::Record.new("one")
      count.times do
        record.add_capture { |file| file.truncate((megabytes * mb).to_i) }
        yield record if block_given?
      end
      record.captures.keys
    end

    it "span the process's life evenly, and end with the newest" do
      expect(kept(100, 0.001)).to eq([0, 16, 32, 48, 64, 80, 96, 99])
    end

    it "stay under 25 MB at every age" do
      expect(kept(70, 3) { |record| expect(record.bytes).to be <= 25 * mb }.size).to be >= 5
    end

    it "are enough for a trend however large they are" do
      expect(kept(20, 20)).to eq([0, 8, 16, 19])
    end
  end

  describe "the folder" do
    def record(pid, age:, megabytes: [], exited: false)
      path = "all/web-#{pid}-20260101T000000000Z"
      megabytes.each_with_index { |size, number| write("#{path}/capture-#{number}.heap", size: size * mb) }
      write("#{path}/exited") if exited
      write("#{path}/timeline")
      File.utime(Time.now - age, Time.now - age, "#{path}/timeline")
    end

    def tidy
      records::Folder.new("all").tidy
      Dir.glob("all/web-*").to_h { |path| [path[/\d+/].to_i, Dir.glob("capture-*", base: path).size] }
    end

    it "loses its oldest ended processes until it is under 500 MB, and no file that is not the recorder's" do
      1.upto(4) { |pid| record(pid, age: 1000 - pid, megabytes: [150]) }
      record(5, age: 0, megabytes: [150])
      write("all/production.log", size: 900 * mb)

      expect(tidy).to eq(3 => 1, 4 => 1, 5 => 1)
      expect(File.size("all/production.log")).to eq(900 * mb)
    end

    it "takes captures from the largest living process if that is not enough" do
      record(1, age: 0, megabytes: [100] * 5)
      record(2, age: 0, megabytes: [40] * 4)

      expect(tidy).to eq(1 => 3, 2 => 4)
    end

    it "keeps an old kill however many programs have exited since" do
      record(1, age: 100_000)
      2.upto(230) { |pid| record(pid, age: 1000 - pid, exited: true) }

      expect(tidy.keys).to match_array([1, *32..230])
    end
  end

  it "has a last chance once the child of a busy worker would leave little of its container" do
    containers = [300, 160, 140, 0, -1].map { |spare| records::Container.new(1000, spare) }

    expect(containers.map { _1.closing?(300) }).to eq([false, false, true, true, false])
    expect(containers.map { _1.roomy?(300) }).to eq([true, false, false, false, false])
  end
end
