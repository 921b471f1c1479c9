# frozen_string_literal: true

# Counts wrong verdicts on the seeded workloads, each in a fresh fork, and fails if there are too many.
#
#   rake rates [CYCLES=8] [SEEDS=1..25]

require "heapscope"
require_relative "workloads"

CYCLES = Integer(ENV.fetch("CYCLES", ""), exception: false) || :auto
SEEDS = Range.new(*ENV.fetch("SEEDS", "1..25").split("..").map { |seed| Integer(seed) })
# No rule can settle these in a few cycles.
LONG = /inside_a_cache|warm_memo|filling_cache|flush_in_20|large_|rare_|late_/
# The largest shares of false alarms, of misses and of inconclusive runs.
MOST = CYCLES == :auto ? [0.005, 0.005, 0.02] : [0.05, 0.03, 0.1]

def verdict(workload, seed)
  work = workload.call(Random.new(seed))
  report = HeapScope.retention_test(cycles: CYCLES, track_allocations: false) { work.call }
  named = report.holders.map { |holder| holder.path.start_with?("$leak") } == [true]
  report.verdict == :leaking && !named ? :misnamed : report.verdict
end

def verdicts(workloads)
  workloads.select { |name, _| CYCLES == :auto || !name.match?(LONG) }.flat_map do |name, workload|
    found = SEEDS.map { |seed| IO.popen("-") { |child| child ? child.read : exit!(syswrite(verdict(workload, seed))) } }
    found.tap { puts "#{name.to_s.ljust(18)} #{found.tally}" }
  end
end

def syswrite(text) = $stdout.syswrite(text).positive?

$stdout.sync = true
healthy, leaking = [HEALTHY, LEAKING].map { |workloads| verdicts(workloads) }
all = healthy + leaking
counts = { "false alarms" => [(healthy - %w[healthy inconclusive]).size, healthy.size],
           "missed or misnamed" => [(leaking - %w[leaking inconclusive]).size, leaking.size],
           "inconclusive" => [all.count("inconclusive"), all.size] }
puts(counts.map { |name, (count, runs)| "#{name}: #{count} of #{runs}" })
exit(counts.values.zip(MOST).all? { |(count, runs), share| count <= runs * share })
