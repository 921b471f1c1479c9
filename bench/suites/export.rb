# frozen_string_literal: true

require "objspace"

probe(:times) do
  heap = HeapScope::Heap.capture
  dump = -> { File.open(File::NULL, "w") { |output| ObjectSpace.dump_all(output:) } }
  median_times(export: -> { heap.save_heapsnapshot(File::NULL) }, dump:)
end

# A captured heap takes at least 16 bytes for each object and 8 for each reference.
probe(:memory) do
  heap = HeapScope::Heap.capture
  Dir.mktmpdir do |dir|
    path = File.join(dir, "app.heapsnapshot")
    export = peak_bytes { heap.save_heapsnapshot(path) }
    { export:, graph: (16 * heap.object_count) + (8 * Integer(File.read(path, 1_000)[/"edge_count":(\d+)/, 1])) }
  end
end

report do
  each_workload do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: save_heapsnapshot / dump_all", times[:export], times[:dump], target: 1
    export, graph = measure(:memory, on: workload).values_at(:export, :graph)
    check "#{workload}: its peak extra memory / the captured heap's", export.fdiv(graph),
          target: 1, detail: "#{export >> 20} MB / #{graph >> 20} MB"
  end
end
