# frozen_string_literal: true

analyse = -> { HeapScope::Heap.capture.top_retainers }

probe(:per_object) do
  objects = GC.stat(:heap_live_slots)
  bytes = peak_bytes_per_object(&analyse)
  { bytes:, ns: median_times(rounds: 3, analyse:)[:analyse] * 1e9 / objects }
end

report do
  small, large = %i[objects_2m objects_20m].map { |workload| measure(:per_object, on: workload) }
  { ns: "time", bytes: "peak memory" }.each do |unit, title|
    detail = "#{large[unit].round} #{unit} / #{small[unit].round} #{unit}"
    check "#{title} an object, 20 million / 2 million", large[unit] / small[unit], target: 1.5, detail:
  end
end
