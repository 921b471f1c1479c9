# frozen_string_literal: true

require "objspace"

analyse = -> { HeapScope::Heap.capture.top_retainers }

probe(:times) do
  dump = -> { File.open(File::NULL, "w") { |output| ObjectSpace.dump_all(output:) } }
  capture = -> { HeapScope::Heap.capture }
  median_times(clock: Process::CLOCK_MONOTONIC, gc: -> { GC.start }, capture:, analyse:, dump:)
end

probe(:memory) { peak_bytes_per_object(&analyse) }

report do
  each_workload do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: Heap.capture / GC.start", times[:capture], times[:gc], target: 2
    compare "#{workload}: capture and top_retainers / dump_all, elapsed", times[:analyse], times[:dump],
            target: workload == :redmine ? 0.7 : 0.3
    check "#{workload}: peak extra bytes an object", measure(:memory, on: workload),
          target: workload == :redmine ? 120 : 48
  end
end
