# frozen_string_literal: true

require "spec_helper"

RSpec.describe HeapScope, ".leaks" do
  include_context "with heap files"

  def leaks(...) = described_class.leaks(...)
  def inconclusive(doubt) = have_attributes(verdict: :inconclusive, limitations: include(match(doubt)))

  it "names the holder, with its growth from each heap to the next" do
    expect(leaks(heaps)).to have_attributes(
      verdict: :leaking,
      holders: [have_attributes(path: "Audit::LOG", series: [1_000, 2_000, 3_000, 4_000], objects_per_cycle: 2_000)]
    )
  end

  it "gives a rate an hour from the heaps' own times" do
    report = leaks(heaps)
    megabytes = report.holders.first.bytes_per_cycle * 3 / report.metadata[:seconds] * 3600 / (2**20)
    size, unit = report.to_text.match(/about ([\d.]+) ([MG])B an hour/).captures

    expect(size.to_f * (unit == "G" ? 1024 : 1)).to be_within(5).percent_of(megabytes)
  end

  it "gives no rate an hour for dumps, whose times are only their files'" do
    expect(leaks(dumps).to_text).to include("Audit", "no names").and(satisfy { !_1.include?("an hour") })
  end

  it "says how small a leak a healthy run could have seen" do
    expect(leaks(heaps("healthy"))).to have_attributes(
      verdict: :healthy, holders: [], limitations: [/smallest leak .* is 32 KB in all \(.+ an hour\), or 1 MB/]
    )
  end

  it "sorts saved heaps that are out of order, and says so" do
    expect(leaks(heaps.values_at(2, 3, 0, 1)))
      .to have_attributes(holders: leaks(heaps).holders, limitations: [/not given in time order/])
  end

  it "keeps the graph of the newest heap if that cannot be read again" do
    Dir.mktmpdir do |dir|
      File.mkfifo(pipe = File.join(dir, "pipe"))
      writer = Thread.new(File.binread(heaps.last)) { |bytes| File.binwrite(pipe, bytes) }

      expect(leaks(pipe, heaps.first(3)).holders).to eq(leaks(heaps).holders)
      writer.join
    end
  end

  it "does not reorder dumps by their files' times" do
    expect(leaks(dumps.reverse)).to inconclusive(/dumps are not in time order/)
  end

  it "says once that heaps come from different processes, and claims no floor" do
    report = leaks(heaps("healthy").first(2) + [heaps.first])

    expect(report).to inconclusive(/different processes/)
    expect(report.to_text.scan(/different processes|smallest leak/)).to eq ["different processes"]
  end

  it "shows only what grew once in two heaps" do
    report = leaks(*heaps.values_at(0, 3))

    expect(report).to inconclusive(/Two heaps/)
    expect(report.to_text).to match(/Grew once +Audit::LOG/)
  end

  it "does not take one heap, given three times, for a healthy run" do
    expect([heaps, dumps].map { |files| leaks([files.first] * 3) }).to all(inconclusive(/more than once/))
  end

  it "does not compare dumps with saved heaps" do
    expect(leaks(heaps("healthy").first(2) + dumps("healthy").last(1))).to inconclusive(/cannot be compared/)
  end

  it "needs two heaps" do
    expect { leaks(heaps.first(1)) }.to raise_error(ArgumentError, /at least two heaps/)
  end

  it "names a leak in another thread's local, before and after the heaps are saved" do
    live, loaded = ruby_json(<<~'RUBY', @heaps)
      jobs, done = Array.new(2) { Queue.new }
      Thread.new do
        Thread.current.name = "worker"
        loop { done << jobs.pop.times { (Thread.current[:seen] ||= []) << ("x" * 1_000) } }
      end
      heaps = Array.new(8) { (jobs << 500) && done.pop && HeapScope::Heap.capture }
      files = heaps.each_with_index.map { |heap, index| heap.save("#{ARGV[0]}/thread-#{index}") }
      puts JSON.generate([heaps, files].map { |sources| HeapScope.leaks(sources).holders.map(&:to_h) })
    RUBY

    expect(live).to match([include(path: /worker.*\[:seen\]/, series: (500..4_000).step(500).to_a)]).and eq(loaded)
  end
end
