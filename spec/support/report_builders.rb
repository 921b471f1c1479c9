# frozen_string_literal: true

require_relative "value_builders"

# Reports whose figures are known because they are built from them.
module ReportBuilders
  def self.included(group) = group.include(ValueBuilders)

  def report_fixture(name) = File.expand_path("../fixtures/#{name}", __dir__)

  def report_retaining(objects, bytes = objects * 40, allocated: objects, rss: 0, name: "Order", **attributes)
    before = build_snapshot({ name => [10, 400] }, census: census(10, 400))
    after = build_snapshot({ name => [10 + objects, 400 + bytes] },
                           census: census(10 + objects, 400 + bytes), rss_bytes: 10_000_000 + rss,
                           gc_stat: counters(1000 + allocated, 400 + allocated - objects))
    HeapScope::Report.new(before:, after:, **attributes)
  end

  # A leak hunt whose holders gain `rates` (path => objects a cycle), and whose first cycle kept `warm_up` more.
  def hunt_with(rates, cycles: 8, samples: cycles + 1, warm_up: 0)
    holders = rates.map do |path, rate|
      HeapScope::Holder.new(path:, objects_per_cycle: rate, bytes_per_cycle: rate * 40)
    end
    report_retaining(warm_up + (rates.values.sum * cycles), holders:, retention: { samples: }, metadata: { cycles: },
                                                            summary: { paths_checked: 9 })
  end

  # Runs the block in two threads of each of three processes, with a name for each.
  def in_parallel
    pids = Array.new(3) do |process|
      fork do
        Array.new(2) { |thread| Thread.new { yield "#{process}-#{thread}" } }.each(&:join)
        exit!(0)
      ensure
        exit!(1)
      end
    end
    expect(pids.map { |pid| Process.wait2(pid).last }).to all(be_success)
  end
end
