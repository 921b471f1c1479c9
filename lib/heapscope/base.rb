# frozen_string_literal: true

# What every entry point loads. None loads heapscope.rb, so Bundler's `require` of that still runs, after Rails.

# These are loaded now, so that no measurement counts their code, and so that a signal handler can save a heap.
require_relative "version"
{
  support: %w[errors extension arguments clock error_line exit_status file_path format heap_friend launchers library
              library_paths native_json process_info timestamp typed],
  files: %w[atomic_file json_file json_output shape text_file],
  settings: %w[config graph_walk guard noise own_thread app_threads standstill],
  bounds: %w[peek code values condition ways frame stack scope closure reading calls arithmetic operations copies
             rules gauges proof other_threads library chain reader entries writers uses growing],
  results: %w[diagnosis diff program report_builder shapes snapshot trends],
  capture: %w[collector heap sample_keys sampler],
  inventory: %w[duplicates],
  leaks: %w[analysis experiment leak_hunt measurement retention_report], traces: %w[store server/tracing],
  api: %w[configuration gates heaps measuring reporting tracing]
}.each { |room, files| files.each { |file| require "#{__dir__}/#{room}/#{file}.rb" } }

# Finds what keeps a Ruby process's memory, and which code allocates it.
module HeapScope
  {
    ClassWords: "support/class_words", Markup: "support/markup", Spelling: "support/spelling", Table: "support/table",
    ProcFiles: "support/proc_files", RubyOptions: "support/ruby_options",
    FileLock: "files/file_lock", FileName: "files/file_name", Overlap: "files/overlap",
    ConfigLoader: "settings/config_loader",
    Ages: "results/ages", Catalog: "results/catalog", Diagnostics: "results/catalog", Finding: "results/finding",
    Findings: "results/finding", OutsideHeap: "results/finding", Fragmentation: "results/fragmentation",
    HeapChange: "render/heap_change", HeapChangeOutline: "render/heap_change_outline", SizeWords: "render/size_words",
    Holder: "results/holder", Memory: "results/memory", MemoryParts: "results/memory",
    NativeLeak: "results/native_leak", Reproduction: "results/reproduction", Suggest: "results/suggest",
    Changes: "render/changes", CI: "render/ci", EndpointOutline: "render/endpoint_outline",
    Figure: "render/figure", Layout: "render/layout", Shares: "render/shares", TracesOutline: "render/traces_outline",
    Flamegraph: "render/flamegraph", HeapOutline: "render/heap_outline", HeapText: "render/heap_text",
    LibraryOutline: "render/library_outline", PeakOutline: "render/peak_outline",
    Page: "render/page", PostmortemOutline: "render/postmortem_outline", ProgressLine: "render/progress_line",
    FootprintText: "render/footprint_text", PrivateParts: "render/private_parts",
    Rest: "render/rest", RunOutline: "render/run_outline", TuneOutline: "render/tune_outline",
    Scorecard: "render/scorecard", TableData: "render/tables", Tables: "render/tables",
    AllocationTracer: "capture/allocation_tracer", Capabilities: "capture/capabilities", Overhead: "capture/overhead",
    Peak: "capture/peak", Runtime: "capture/runtime",
    Generations: "inventory/generations", Inventories: "inventory/inventories", Survey: "inventory/survey",
    ThreadLocals: "inventory/thread_locals", Why: "inventory/why",
    AutoRun: "leaks/auto_run", Fleet: "leaks/fleet", HeapSeries: "leaks/heap_series",
    OldCode: "leaks/old_code", Probe: "leaks/probe", RetentionSession: "leaks/retention_session",
    Flights: "traces/server/flights", Traces: "traces/reading/traces",
    Agent: "production/agent", Lines: "production/lines", Monitor: "production/monitor",
    Postmortem: "production/postmortem", Recorder: "production/recorder", Run: "production/run",
    Footprint: "production/footprint", Guest: "production/attach/guest",
    Setup: "production/setup",
    Baseline: "gates/baseline", Budget: "gates/budget", Checks: "gates/checks", Regression: "gates/regression",
    Pack: "history/pack", PackPaths: "history/pack", Session: "history/session", TrendStore: "history/trend_store",
    Script: "integrations/script", Tune: "integrations/tune", Report: "api/report",
    Aging: "classic/aging", Analyzer: "classic/analyzer", Classification: "classic/classification",
    Closures: "classic/closures", Detectors: "classic/detectors", Dominators: "classic/dominators",
    Extrapolation: "classic/extrapolation", Fibers: "classic/fibers", GCTracker: "classic/gc_tracker",
    Globals: "classic/globals", Graph: "classic/graph", Paths: "classic/graph",
    GrowingCollections: "classic/growing_collections", Growth: "classic/growth", Notifications: "classic/notifications"
  }.each { |name, file| autoload name, "#{__dir__}/#{file}" }

  private_constant :HeapChange, :HeapChangeOutline, :SizeWords
  private_constant :Ages, :AutoRun, :Changes, :Checks, :CI, :ClassWords, :EndpointOutline, :FileLock, :FileName,
                   :Fleet, :Flights, :Generations, :GrowingCollections, :Guest, :HeapSeries, :HeapText, :Inventories,
                   :Lines, :Markup, :Memory, :MemoryParts, :Native, :NativeLeak, :OldCode, :OutsideHeap,
                   :Overlap, :PackPaths, :Page, :Peak, :Postmortem, :PostmortemOutline, :ProgressLine, :Regression,
                   :Figure, :Layout, :Rest, :Script, :Shares, :Spelling, :Survey, :Table, :TableData, :ThreadLocals,
                   :HeapOutline, :LibraryOutline, :PeakOutline, :Run, :RunOutline, :TracesOutline, :Why, :Footprint,
                   :FootprintText, :PrivateParts, :ProcFiles, :RubyOptions, :Tune, :TuneOutline
end

require_relative "railtie" if defined?(Rails::Railtie)
