# frozen_string_literal: true

require "objspace"

# Both write a new file, as a database must. A heap keeps its paths once it has found them, so each export has its own.
probe(:times) do
  rounds = Array.new(5) do
    heap = HeapScope::Heap.capture
    jobs = [heap.method(:save_sqlite), ->(path) { File.open(path, "w") { |output| ObjectSpace.dump_all(output:) } }]
    jobs.map do |job|
      GC.start
      Dir.mktmpdir { |dir| time_on(Process::CLOCK_MONOTONIC) { job.call(File.join(dir, "heap")) } }
    end
  end
  rounds.transpose.map { median(_1) }
end

report do
  each_workload(%i[redmine]) { compare "Redmine: export / dump_all", *measure(:times, on: _1), target: 3 }
end
