# frozen_string_literal: true

# What every entry point loads. None loads heapscope.rb, so Bundler's `require` of that still runs, after Rails.

# These are loaded now, so that no measurement counts their code, and so that a signal handler can save a heap.
require_relative "version"
{
  support: %w[errors extension arguments clock error_line exit_status file_path format heap_friend launchers library
              library_paths native_json positional process_info timestamp typed],
  files: %w[atomic_file json_file json_output shape text_file],
  settings: %w[config graph_walk guard noise own_thread app_threads standstill],
  results: %w[diagnosis diff growth program shapes snapshot], capture: %w[collector heap sample_keys sampler],
  inventory: %w[duplicates],
  leaks: %w[analysis experiment leak_hunt measurement retention_report], traces: %w[tracing],
  api: %w[configuration gates heaps measuring reporting tracing]
}.each { |room, files| files.each { |file| require "#{__dir__}/#{room}/#{file}.rb" } }

# Finds what keeps a Ruby process's memory, and which code allocates it.
module HeapScope
  {
    FileLock: "files/file_lock", FileName: "files/file_name", Overlap: "files/overlap", Markup: "support/markup",
    Spelling: "support/spelling", Table: "support/table", ConfigLoader: "settings/config_loader",
    Catalog: "results/catalog", Diagnostics: "results/catalog", Classification: "results/classification",
    LibraryReport: "render/library_report",
    Extrapolation: "results/extrapolation", Finding: "results/finding", Findings: "results/finding",
    Fragmentation: "results/fragmentation", Holder: "results/holder", Reproduction: "results/reproduction",
    Suggest: "results/suggest", Flamegraph: "render/flamegraph", HeapText: "render/heap_text", Page: "render/page",
    ProgressLine: "render/progress_line", Scorecard: "render/scorecard", TableData: "render/tables",
    Tables: "render/tables", AllocationTracer: "capture/allocation_tracer", Capabilities: "capture/capabilities",
    GCTracker: "capture/gc_tracker", Overhead: "capture/overhead", Runtime: "capture/runtime",
    Aging: "inventory/aging", Closures: "inventory/closures", Detectors: "inventory/detectors",
    Dominators: "inventory/dominators", Fibers: "inventory/fibers", Globals: "inventory/globals",
    Graph: "inventory/graph", Paths: "inventory/graph", GrowingCollections: "inventory/growing_collections",
    Inventories: "inventory/inventories", Notifications: "inventory/notifications", Survey: "inventory/survey",
    ThreadLocals: "inventory/thread_locals", Why: "inventory/why", Analyzer: "leaks/analyzer",
    HeapSeries: "leaks/heap_series", Probe: "leaks/probe", RetentionSession: "leaks/retention_session",
    Confirmation: "leaks/confirmation", Memory: "results/memory", MemoryParts: "results/memory",
    NativeLeak: "results/native_leak", OutsideHeap: "results/finding", Peak: "capture/peak",
    EndpointFigures: "render/endpoint_figures", Changes: "render/changes", Flights: "traces/flights",
    Traces: "traces/traces", Agent: "production/agent", Monitor: "production/monitor", Baseline: "gates/baseline",
    Budget: "gates/budget", Checks: "gates/checks", Regression: "gates/regression", Pack: "history/pack",
    Session: "history/session", TrendStore: "history/trend_store", Report: "api/report", Fleet: "leaks/fleet",
    Lines: "production/lines", Recorder: "production/recorder", Postmortem: "production/postmortem",
    PostmortemOutline: "render/postmortem_outline", CI: "render/ci", Generations: "inventory/generations",
    OldCode: "leaks/old_code", PackPaths: "history/pack", ClassWords: "support/class_words"
  }.each { |name, file| autoload name, "#{__dir__}/#{file}" }

  private_constant :Changes, :Checks, :CI, :ClassWords, :Confirmation, :EndpointFigures, :FileLock, :FileName, :Fleet,
                   :Flights, :Generations, :GrowingCollections, :HeapSeries, :HeapText, :Inventories, :LibraryReport,
                   :Lines, :Markup, :Memory, :MemoryParts, :Native, :NativeLeak, :OldCode, :OutsideHeap, :Overlap,
                   :PackPaths, :Page, :Peak, :Postmortem, :PostmortemOutline, :ProgressLine, :Regression, :Spelling,
                   :Survey, :Table, :TableData, :ThreadLocals, :Why
end

require_relative "railtie" if defined?(Rails::Railtie)
