# frozen_string_literal: true

probe(:times) { median_times(gc: -> { GC.start }, snapshot: -> { HeapScope.snapshot(mode: :standard) }) }

report do
  each_workload do |workload|
    times = measure(:times, on: workload)
    compare "#{workload}: snapshot / GC.start", times[:snapshot], times[:gc], target: 0.4
  end
end
