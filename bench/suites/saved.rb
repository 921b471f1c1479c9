# frozen_string_literal: true

require "objspace"

probe(:sizes) do
  Dir.mktmpdir do |dir|
    saved, dump = %w[saved dump].map { |name| File.join(dir, name) }
    File.open(dump, "w") { |output| ObjectSpace.dump_all(output:) }
    HeapScope::Heap.capture.save(saved)
    { saved: File.size(saved), dump: File.size(dump) }
  end
end

report do
  each_workload do |workload|
    saved, dump = measure(:sizes, on: workload).values_at(:saved, :dump)
    check "#{workload}: saved heap / dump_all, in bytes", saved.fdiv(dump),
          target: 0.05, detail: "#{saved >> 10} KB / #{dump >> 10} KB"
  end
end
