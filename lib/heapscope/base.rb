# frozen_string_literal: true

# What every entry point loads. None loads heapscope.rb, so Bundler's `require` of that still runs, after Rails.

# Errors, the core, and the helpers that everything uses.
require_relative "version"
require_relative "errors"
require_relative "extension"
require_relative "arguments"
require_relative "clock"
require_relative "format"
require_relative "library_paths"
require_relative "native_json"
require_relative "positional"
require_relative "process_info"
require_relative "timestamp"

# Settings.
require_relative "config"
require_relative "noise"
require_relative "graph_walk"

# Saved files.
require_relative "atomic_file"
require_relative "json_file"
require_relative "json_output"
require_relative "schema"
require_relative "shape"
require_relative "shapes"
require_relative "text_file"

# Measuring and tracing. These are loaded now, so that no measurement counts their code.
require_relative "analysis"
require_relative "collector"
require_relative "diff"
require_relative "experiment"
require_relative "leak_hunt"
require_relative "measurement"
require_relative "retention_report"
require_relative "sampler"
require_relative "site_rows"
require_relative "snapshot"
require_relative "tracing"
require_relative "trends"

# People save a heap from a signal handler, where Ruby cannot load a file.
require_relative "heap"

# The module functions.
require_relative "api/configuration"
require_relative "api/doctor"
require_relative "api/gates"
require_relative "api/heaps"
require_relative "api/measuring"
require_relative "api/reporting"
require_relative "api/runtime"
require_relative "api/tracing"

# Finds what keeps a Ruby process's memory, and which code allocates it.
module HeapScope
  autoload :Agent, "#{__dir__}/agent"
  autoload :Aging, "#{__dir__}/aging"
  autoload :AllocationTracer, "#{__dir__}/allocation_tracer"
  autoload :Analyzer, "#{__dir__}/analyzer"
  autoload :Baseline, "#{__dir__}/baseline"
  autoload :Budget, "#{__dir__}/budget"
  autoload :Capabilities, "#{__dir__}/capabilities"
  autoload :Catalog, "#{__dir__}/catalog"
  autoload :Classification, "#{__dir__}/classification"
  autoload :Closures, "#{__dir__}/closures"
  autoload :ConfigLoader, "#{__dir__}/config_loader"
  autoload :Detectors, "#{__dir__}/detectors"
  autoload :Diagnostics, "#{__dir__}/diagnostics"
  autoload :Dominators, "#{__dir__}/dominators"
  autoload :Extrapolation, "#{__dir__}/extrapolation"
  autoload :Fibers, "#{__dir__}/fibers"
  autoload :FileLock, "#{__dir__}/file_lock"
  autoload :FileName, "#{__dir__}/file_name"
  autoload :Finding, "#{__dir__}/finding"
  autoload :Findings, "#{__dir__}/findings"
  autoload :Flamegraph, "#{__dir__}/flamegraph"
  autoload :Fragmentation, "#{__dir__}/fragmentation"
  autoload :GCTracker, "#{__dir__}/gc_tracker"
  autoload :Globals, "#{__dir__}/globals"
  autoload :Graph, "#{__dir__}/graph"
  autoload :GrowingCollections, "#{__dir__}/growing_collections"
  autoload :Growth, "#{__dir__}/growth"
  autoload :HeapFile, "#{__dir__}/heap_file"
  autoload :HeapSeries, "#{__dir__}/heap_series"
  autoload :HeapText, "#{__dir__}/heap_text"
  autoload :Holder, "#{__dir__}/holder"
  autoload :Inventories, "#{__dir__}/inventories"
  autoload :Markup, "#{__dir__}/markup"
  autoload :Monitor, "#{__dir__}/monitor"
  autoload :Notifications, "#{__dir__}/notifications"
  autoload :Overhead, "#{__dir__}/overhead"
  autoload :Pack, "#{__dir__}/pack"
  autoload :Paths, "#{__dir__}/paths"
  autoload :Probe, "#{__dir__}/probe"
  autoload :ProgressLine, "#{__dir__}/progress_line"
  autoload :Report, "#{__dir__}/report"
  autoload :Reproduction, "#{__dir__}/reproduction"
  autoload :RetentionSession, "#{__dir__}/retention_session"
  autoload :Runtime, "#{__dir__}/runtime"
  autoload :Scorecard, "#{__dir__}/scorecard"
  autoload :Session, "#{__dir__}/session"
  autoload :Spelling, "#{__dir__}/spelling"
  autoload :Suggest, "#{__dir__}/suggest"
  autoload :Survey, "#{__dir__}/survey"
  autoload :Table, "#{__dir__}/table"
  autoload :TableData, "#{__dir__}/table_data"
  autoload :Tables, "#{__dir__}/tables"
  autoload :ThreadLocals, "#{__dir__}/thread_locals"
  autoload :Traces, "#{__dir__}/traces"
  autoload :TrendStore, "#{__dir__}/trend_store"
  autoload :Why, "#{__dir__}/why"

  private_constant :FileLock, :FileName, :GrowingCollections, :HeapFile, :HeapSeries, :HeapText, :Inventories, :Markup,
                   :Native, :ProgressLine, :Spelling, :Survey, :Table, :TableData, :ThreadLocals, :Why
end

require_relative "railtie" if defined?(Rails::Railtie)
