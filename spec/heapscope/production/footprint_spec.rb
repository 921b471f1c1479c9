# frozen_string_literal: true

require "heapscope/production/footprint"

RSpec.describe "A family's footprint", if: File.exist?("/proc/self/smaps") do
  let(:footprint) { HeapScope.const_get(:Footprint) }
  let(:files) { HeapScope.const_get(:ProcFiles) }

  # A master with 64 MB, two workers that add 16 MB each, and a zombie. Yields the master's pid and the workers'.
  def with_family
    IO.popen([RbConfig.ruby, "--disable-gems", "-e", <<~RUBY], "r+") do |io|
      $stdout.sync = true
      shared = "s" * (64 << 20)
      Process.wait(fork { nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.1 })
      zombie = fork { exit! }
      sleep 0.01 until File.read("/proc/\#{zombie}/stat").include?(") Z ")
      2.times { fork { own = "o" * (16 << 20); $stdout.write("\#{Process.pid}\\n"); $stdin.read } }
      Process.waitall
    RUBY
      yield io.pid, Array.new(2) { io.gets.to_i }.sort
    end
  end

  def hide(*names)
    allow(files).to receive(:read).and_call_original
    names.each { |name| allow(files).to receive(:read).with(anything, name).and_return("") }
  end

  it "counts what the processes share once, and leaves out a zombie" do
    with_family do |master, workers|
      family = footprint.of(master)
      expect(family.processes.map { [_1.pid, _1.ppid] }).to eq([[master, Process.pid], *workers.product([master])])
      expect(family.pss_bytes).to be_between(96 << 20, 116 << 20)
      expect(family.processes.drop(1))
        .to all(have_attributes(private_bytes: be_between(16 << 20, 20 << 20), shared_bytes: be > 64 << 20))
      expect(family.processes.first.cpu_seconds).to be >= 0.08
    end
  end

  it "adds up smaps where there is no smaps_rollup" do
    with_family do |master|
      whole = footprint.of(master).pss_bytes
      hide("smaps_rollup")
      expect(footprint.of(master).pss_bytes).to be_within(2).percent_of(whole)
    end
  end

  it "takes RSS, and says so, where it may read neither" do
    with_family do |master|
      hide("smaps_rollup", "smaps")
      expect(footprint.of(master).processes).to all(have_attributes(exact: false, pss_bytes: be > 64 << 20))
    end
  end

  it "is empty once the processes have gone" do
    expect(footprint.of(with_family { |master| master })).to have_attributes(processes: [], pss_bytes: 0)
  end
end
