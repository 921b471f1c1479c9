# frozen_string_literal: true

require "objspace"

# A heap keeps its paths once it has found them, so each export gets a fresh one. Both write a file, as a database must.
probe(:times) do
  heaps = Array.new(5) { HeapScope::Heap.capture }
  Dir.mktmpdir do |dir|
    export = -> { heaps.pop.save_sqlite(File.join(dir, "heap.db")) }
    dump = -> { File.open(File.join(dir, "heap.json"), "w") { |output| ObjectSpace.dump_all(output:) } }
    median_times(rounds: heaps.size, clock: Process::CLOCK_MONOTONIC, export:, dump:)
  end
end

report do
  each_workload(%i[redmine]) do |workload|
    times = measure(:times, on: workload)
    compare "Redmine: export / dump_all", times[:export], times[:dump], target: 3
  end
end
