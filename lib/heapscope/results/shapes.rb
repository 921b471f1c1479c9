# frozen_string_literal: true

module HeapScope
  # What saved files hold, in the terms of Shape.
  module Shapes
    name = Shape::Required.new(String)
    amount = Shape::Required.new(Integer)
    severity = Shape::Choice.new(%i[high medium low].freeze)
    trend = { pattern: Symbol, slope: Numeric, samples: [Numeric], recovery_after_gc: Symbol }
    class_series = { name:, series: [Numeric], trend:, delta: Numeric }
    suspect = { name:, severity: Symbol, classification: Symbol, delta_count: Numeric, delta_bytes: Numeric }
    class_delta = { name:, before_count: Numeric, after_count: Numeric, delta_count: Numeric, delta_bytes: Numeric,
                    after_bytes: Numeric }

    CLASS_ROW = { name: String, count: amount, shallow_bytes: Integer, average_bytes: Numeric }.freeze

    SITE = {
      site: String, count: amount, shallow_bytes: Integer, classes: Shape::Named.new(Integer), method_id: String,
      class_bytes: Shape::Named.new(Integer), allocated_in: String
    }.freeze

    PARTS = %i[ruby_objects ruby_free_slots native allocator_free jit stacks files other].to_h { [_1, amount] }.freeze
    memory = { parts: Shape::Required.new(PARTS), gaps: amount, unmeasured: Shape::Required.new([String]) }

    SNAPSHOT = {
      id: name, timestamp: Shape::Required.new(Time), mode: Shape::Required.new(Shape::Choice.new(Config::MODES)),
      gc_stat: Shape::Named.new(Numeric), rss_bytes: Integer,
      class_stats: Shape::Required.new(Shape::Named.new(CLASS_ROW)), allocation_sites: Shape::Named.new(SITE),
      metadata: {}, limitations: [String], sampled: :boolean, process: {}, duration_ms: Numeric, object_sample: [:any],
      census: { objects: amount, bytes: amount, collected: :boolean, reachable: :boolean, capped: :boolean,
                memory: },
      profile: Hash
    }.freeze

    HOLDER = {
      path: name, heaviest_path: String, other_paths: [String], class_name: String, series: [Numeric], unit: String,
      objects_per_cycle: Numeric, bytes_per_cycle: Numeric, native_bytes_per_cycle: Numeric, retained_bytes: Integer,
      top_classes: [CLASS_ROW.merge(name:)], allocation_sites: [SITE.merge(site: name)], fingerprint: String,
      reason: String, entry_site: String, former_path: String, sources: [{ name:, bytes: amount }],
      sample_keys: [String], stored_at: [String],
      bound: { site: name, limit: Integer, unit: String, full_bytes: Integer }
    }.freeze

    NATIVE_LEAK = {
      library: String, site: String, allocated_in: String, other_sites: [String], series: [Numeric], fingerprint: name,
      bytes_per_cycle: Shape::Required.new(Numeric)
    }.freeze

    FINDING = {
      code: name, severity: Shape::Required.new(severity), title: String, subject: String, facts: [String],
      derived: [String], hypothesis: String, suspected_cause: String, evidence: [:any], suggestions: [String],
      holder: String
    }.freeze

    kept = { name:, examples: amount, objects: amount, bytes: amount }
    ends = Shape::Required.new({ before: amount, after: amount })
    SUITE = { objects: ends, bytes: ends, code_bytes: amount,
              files: Shape::Required.new([kept]), framework: Shape::Required.new(kept) }.freeze

    required = Shape::Required.method(:new)
    amounts = required[Shape::Named.new(Integer)]
    figure = { amount:, lines: amounts, libraries: amounts }
    SIZES = {
      revision: amount, conditions: required[[String]], limitations: required[[String]],
      endpoints: required[[{ name:, objects: figure, bytes: figure, peak: figure }]],
      libraries: [{ name:, bytes: amount, objects: amount, holders: amounts }]
    }.freeze

    size_regression = { name:, measure: required[Shape::Choice.new(%i[heap objects bytes peak].freeze)], before: amount,
                        after: amount,
                        causes: required[[{ site: String, library: String, holder: String, change: amount }]] }
    SIZE_CHECK = {
      threshold: required[Numeric], heap: { before: amount, after: amount }, endpoints: amount,
      regressions: required[[size_regression]], notes: required[[String]]
    }.freeze

    REPORT = {
      runtime: {}, metadata: {}, limitations: [String], inconclusive: :boolean, capped: :boolean,
      summary: {
        healthy: :boolean, verdict: Symbol, finding_codes: [String], top_suspects: [suspect], retention_ratio: Numeric,
        heap_live_delta: Numeric, objects_checked: Integer, paths_checked: Integer, smallest_leak: String,
        top: [{ pattern: Symbol }], memory_parts: [PARTS], reloads: String, suite: SUITE, gain_cycles: [Integer]
      },
      before: SNAPSHOT, after: SNAPSHOT, diff: Hash, findings: [FINDING], holders: [HOLDER], set_aside: [HOLDER],
      native_leaks: [NATIVE_LEAK], suspects: [suspect], classes: [class_delta],
      allocation_sites: [SITE.merge(count: Integer, delta_count: Numeric, delta_bytes: Numeric)],
      retention: {
        persistent: [class_series], class_series: [class_series], collections: [{ kind: Symbol, trend: }]
      },
      budget_result: { passed: :boolean, violations: [:any], warnings: [String], preset: Symbol },
      reproduction: {},
      thread_locals: [{ keys: Shape::Named.new({ kind: Symbol }) }], fibers: [{}], globals: [{ kind: Symbol }],
      closures: [{}], dominators: [:any], fragmentation: { status: Symbol }, aging: [{ bucket: Symbol }],
      gc_correlation: {}, retention_paths: [:any], sizes: SIZES, size_check: SIZE_CHECK
    }.freeze

    texts = Shape::Required.new(Shape::Named.new(String))
    BASELINE = {
      retained_objects_estimate: Numeric, retained_bytes_estimate: Numeric, cycles: Integer, holders: [HOLDER],
      classes: [class_delta], path_names: Integer, has_native: :boolean, leaked_for: Integer, sizes: SIZES,
      task: { settings: texts, masked: Shape::Named.new(String), check_byte: Integer, leaks: texts }
    }.freeze

    SESSION = {
      name:, id: name, created_at: Shape::Required.new(Time),
      reports: Shape::Required.new([{ label: String, path: name, html: String, at: String, healthy: :boolean }])
    }.freeze

    TIMELINE = [{ rss_bytes: Numeric, live_slots: Numeric, top_class: :any }].freeze
  end
  private_constant :Shapes
end
