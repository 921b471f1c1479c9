# frozen_string_literal: true

RSpec.describe HeapScope::Monitor do
  # `ticks(monitor, n)` waits for n more samples, and leaves no garbage while it waits.
  def program(source)
    ruby_json(<<~RUBY)
      Kept = Class.new
      def ticks(monitor, count)
        recording = monitor.instance_variable_get(:@recording)
        goal = recording.taken + recording.failed + count
        sleep 0.001 while recording.taken + recording.failed < goal
      end
      puts JSON.generate(begin; #{source}; end)
    RUBY
  end

  it "samples at start and stop without waiting out the interval, and ends its thread" do
    threads = Thread.list
    monitor = described_class.start(interval: 3600)
    expect(monitor.start.samples.size).to eq(1)

    report = monitor.stop

    expect(Thread.list - threads).to be_empty
    expect(monitor).to have_attributes(interval: 3600, mode: :lightweight, alert?: false, alerts: [])
    expect(monitor.samples).to match([have_attributes(at: be_a(Time), snapshot: be_a(HeapScope::Snapshot))] * 2)
    expect(report.metadata).to include(kind: "monitor", alerts: [], alert_count: 0)
    expect(report.metadata[:timeline].map(&:keys)).to eq([%i[time rss_bytes live_slots top_class]] * 2)
    expect(monitor.stop.metadata[:timeline]).to eq(report.metadata[:timeline])
    expect(HeapScope::Report.from_h(JSON.parse(report.to_json)).to_json).to eq(report.to_json)
  end

  it "is inconclusive before it has started" do
    expect(described_class.new.finish_report).to have_attributes(verdict: :inconclusive, limitations: [/no samples/])
  end

  it "refuses a wrong option" do
    [{ interval: 0 }, { mode: :x }, { max_samples: 0 }, { rss_alert_bytes: -1 },
     { live_alert_slots: "9" }].each do |bad|
      expect { described_class.new(**bad) }.to raise_error(ArgumentError, /#{bad.keys.first} must be/)
    end
  end

  it "counts what was kept, and alerts on both kinds of spike only when asked" do
    result = program(<<~RUBY)
      monitors = [true, false].map { |alert| HeapScope::Monitor.start(interval: 3600, alert:) }
      $kept = [Array.new(150_000) { Kept.new }, "x" * 40_000_000]
      report, quiet = monitors.map(&:stop)
      { row: monitors[0].samples.last.snapshot.class_stats["Kept"], direct: HeapScope.snapshot.class_stats["Kept"],
        top: report.metadata[:timeline].last[:top_class], kinds: monitors[0].alerts.map(&:kind),
        counts: [report, quiet].map { _1.metadata[:alert_count] } }
    RUBY
    expect(result).to include(top: "Kept", kinds: %w[rss_spike live_slots_spike], counts: [2, 0])
    expect(result[:row]).to eq(result[:direct]).and include(count: 150_000)
  end

  # Growth is judged against time, so its clock moves with the samples. On a busy machine the real one does not.
  it "finds steady growth in deep mode" do
    result = program(<<~RUBY)
      $kept = []
      HeapScope.const_get(:Sampler).prepend(Module.new { def time(_) = Time.at($kept.size / 500) })
      monitor = HeapScope::Monitor.new(interval: 0.001, mode: :deep)
      grow = TracePoint.new(:call) { $kept.concat(Array.new(500) { Kept.new }) }
      grow.enable(target: HeapScope.const_get(:Sampler).instance_method(:sample))
      ticks(monitor.start, 8)
      monitor.stop.then { { verdict: _1.verdict, subjects: _1.findings.map(&:subject) } }
    RUBY
    expect(result).to include(verdict: "leaking", subjects: include("Kept"))
  end

  %i[lightweight deep].each do |mode|
    it "finds nothing in an idle process in #{mode} mode, though no GC clears up after it" do
      result = program(<<~RUBY)
        GC.disable
        monitor = HeapScope::Monitor.start(interval: 0.001, mode: :#{mode})
        ticks(monitor, 80)
        monitor.stop.then { { findings: _1.findings.map(&:to_h), suspects: _1.suspects } }
      RUBY
      expect(result).to eq(findings: [], suspects: [])
    end
  end

  it "keeps the latest max_samples, and no more memory as it goes on" do
    result = program(<<~RUBY)
      monitor = HeapScope::Monitor.start(interval: 0.001, max_samples: 5)
      live = [200, 200, 400].map { |count| ticks(monitor, count) || monitor.stop && GC.start || GC.stat(:heap_live_slots).tap { monitor.start } }
      { limitations: monitor.stop.limitations, size: monitor.samples.size, gained: live[2] - live[1] }
    RUBY
    expect(result).to include(size: 5, gained: be < 200, limitations: include(/Only the latest 5 of \d{3,} samples/))
  end

  it "logs a failed sample, and goes on" do
    sampler = HeapScope.const_get(:Sampler)
    calls = 0
    allow(sampler).to receive(:open).and_wrap_original do |original, options = {}, &block|
      (calls += 1) == 1 ? raise(HeapScope::SnapshotError, "out of memory") : original.call(**options, &block)
    end
    monitor = described_class.new(interval: 3600)

    expect { monitor.start }.to output(/A monitor sample failed: out of memory/).to_stderr
    expect(monitor.stop.limitations).to include("1 sample failed.")
    expect(monitor.samples.size).to eq(1)
  end

  it "starts afresh in a forked child, and leaves the parent's run alone" do
    result = program(<<~RUBY)
      monitor = HeapScope::Monitor.start(interval: 3600)
      pids = -> { monitor.stop && monitor.samples.map { _1.snapshot.process[:pid] == Process.pid } }
      child = IO.popen("-") { |io| io ? JSON.parse(io.read) : print(JSON.generate([pids.call, monitor.start && pids.call])) }
      { child:, parent: pids.call }
    RUBY
    expect(result).to eq(child: [[], [true, true]], parent: [true, true])
  end

  it "stops from a signal handler, and never keeps the process from exiting" do
    result = program(<<~RUBY)
      Thread.handle_interrupt(Object => :never) { HeapScope::Monitor.start(interval: 3600) }
      monitor = HeapScope::Monitor.start(interval: 3600)
      report = nil
      trap("USR1") { report = monitor.stop }
      Process.kill("USR1", Process.pid)
      sleep 0.01 until report
      { samples: report.metadata[:timeline].size }
    RUBY
    expect(result).to eq(samples: 2)
  end
end
