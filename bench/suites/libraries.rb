# frozen_string_literal: true

probe(:times) do
  heap = HeapScope::Heap.capture
  native = HeapScope.const_get(:Native)::Heap
  paths = HeapScope.const_get(:LibraryPaths)
  median_times(rounds: 41, gc: -> { GC.start }, libraries: -> { heap.libraries },
               with: -> { native.capture(paths.libraries) }, without: -> { native.capture(nil) })
end

report do
  each_workload(%i[redmine]) do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: heap.libraries / GC.start", times[:libraries], times[:gc], target: 0.5
    compare "#{workload}: a capture with libraries / one without", times[:with], times[:without], target: 1.05
  end
end
