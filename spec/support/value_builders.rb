# frozen_string_literal: true

require "json"
require "tmpdir"

# Small snapshots, holders and findings with known contents, and a folder to save them in.
module ValueBuilders
  def self.included(group)
    group.around do |example|
      Dir.mktmpdir("heapscope") do |folder|
        @folder = folder
        example.run
      end
    end
  end

  def scratch(name) = File.join(@folder, name)
  def scratch_file(name, bytes) = scratch(name).tap { |path| File.binwrite(path, bytes) }
  def value_fixture(name) = File.expand_path("../fixtures/#{name}.json", __dir__)

  # `classes` is name => [count, bytes].
  def build_snapshot(classes = {}, **overrides)
    class_stats = classes.to_h do |name, (count, bytes)|
      [name, { name:, count:, shallow_bytes: bytes, average_bytes: bytes.fdiv(count) }]
    end
    HeapScope::Snapshot.new(id: "a1", timestamp: Time.utc(2026, 1, 2, 3, 4, 5.25r), mode: :standard, class_stats:,
                            gc_stat: counters(1000, 400), rss_bytes: 10_000_000, process: { pid: 7 }, **overrides)
  end

  def counters(allocated, freed)
    { count: 3, heap_live_slots: allocated - freed, heap_free_slots: 9, total_allocated_objects: allocated,
      total_freed_objects: freed }
  end

  def census(objects, bytes) = { objects:, bytes:, collected: true, reachable: false }

  def build_holder(**overrides)
    HeapScope::Holder.new(
      path: "Audit.@log", class_name: "Hash", series: [10, 20, 30, 40, 50, 60, 70, 80], unit: "entries",
      objects_per_cycle: 20.0, bytes_per_cycle: 2048.0, retained_bytes: 16_384, fingerprint: "f00d",
      top_classes: [{ name: "Hash", count: 1, shallow_bytes: 250 }, { name: "String", count: 9, shallow_bytes: 750 }],
      allocation_sites: [
        { site: "app/audit.rb:9", count: 3, shallow_bytes: 600, classes: { "String" => 3 }, method_id: "record" },
        { site: "app/user.rb:135", count: 1, shallow_bytes: 400, classes: { "Hash" => 1 }, allocated_in: "set.rb:4" }
      ], **overrides
    )
  end

  def build_finding(code = "HS004", severity = :high, **rest) = HeapScope::Finding.new(code:, severity:, **rest)

  def build_full_report
    holder = build_holder
    HeapScope::Report.new(
      before: build_snapshot({ "Order" => [1, 40] }, census: census(1, 40)),
      after: build_snapshot({ "Order" => [9, 360] }, id: "b2", gc_stat: counters(1010, 402), census: census(9, 360)),
      holders: [holder], findings: [build_finding(holder:, facts: ["10 → 80 entries"], evidence: [{ size: 80 }])],
      set_aside: [HeapScope::Holder.new(path: "Jobs.@queue", reason: "The test adapter keeps jobs.")],
      suspects: [{ name: "Order", severity: :high, delta_count: 8, delta_bytes: 320, classification: :sticky }],
      metadata: { kind: "retention_test", cycles: 8 }, limitations: ["No sites were recorded."], capped: true,
      budget_result: { passed: false, violations: ["Too many objects."], preset: :ci_strict },
      thread_locals: [{ name: "main", keys: { ":log" => { class: "Array", shallow_bytes: 40 } } }],
      runtime_info: { ruby: "3.1.2", engine: "ruby", platform: "x86_64-linux" }
    )
  end
end
