# frozen_string_literal: true

# What every entry point loads. None loads heapscope.rb, so Bundler's `require` of that still runs, after Rails.

# Errors, the core, and the helpers that everything uses.
require_relative "version"
require_relative "support/errors"
require_relative "support/extension"
require_relative "support/arguments"
require_relative "support/clock"
require_relative "support/format"
require_relative "support/library_paths"
require_relative "support/native_json"
require_relative "support/positional"
require_relative "support/process_info"
require_relative "support/timestamp"

# Settings.
require_relative "settings/config"
require_relative "settings/noise"
require_relative "settings/graph_walk"

# Saved files.
require_relative "files/atomic_file"
require_relative "files/json_file"
require_relative "files/json_output"
require_relative "files/schema"
require_relative "files/shape"
require_relative "results/shapes"
require_relative "files/text_file"

# Measuring and tracing. These are loaded now, so that no measurement counts their code.
require_relative "leaks/analysis"
require_relative "capture/collector"
require_relative "results/diff"
require_relative "leaks/experiment"
require_relative "leaks/leak_hunt"
require_relative "leaks/measurement"
require_relative "leaks/retention_report"
require_relative "capture/sampler"
require_relative "results/site_rows"
require_relative "results/snapshot"
require_relative "traces/tracing"
require_relative "results/trends"

# People save a heap from a signal handler, where Ruby cannot load a file.
require_relative "capture/heap"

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
  autoload :Agent, "#{__dir__}/production/agent"
  autoload :Aging, "#{__dir__}/inventory/aging"
  autoload :AllocationTracer, "#{__dir__}/capture/allocation_tracer"
  autoload :Analyzer, "#{__dir__}/leaks/analyzer"
  autoload :Baseline, "#{__dir__}/gates/baseline"
  autoload :Budget, "#{__dir__}/gates/budget"
  autoload :Capabilities, "#{__dir__}/capture/capabilities"
  autoload :Catalog, "#{__dir__}/results/catalog"
  autoload :Classification, "#{__dir__}/results/classification"
  autoload :Closures, "#{__dir__}/inventory/closures"
  autoload :ConfigLoader, "#{__dir__}/settings/config_loader"
  autoload :Detectors, "#{__dir__}/inventory/detectors"
  autoload :Diagnostics, "#{__dir__}/results/diagnostics"
  autoload :Dominators, "#{__dir__}/inventory/dominators"
  autoload :Extrapolation, "#{__dir__}/results/extrapolation"
  autoload :Fibers, "#{__dir__}/inventory/fibers"
  autoload :FileLock, "#{__dir__}/files/file_lock"
  autoload :FileName, "#{__dir__}/files/file_name"
  autoload :Finding, "#{__dir__}/results/finding"
  autoload :Findings, "#{__dir__}/results/findings"
  autoload :Flamegraph, "#{__dir__}/render/flamegraph"
  autoload :Fragmentation, "#{__dir__}/results/fragmentation"
  autoload :GCTracker, "#{__dir__}/capture/gc_tracker"
  autoload :Globals, "#{__dir__}/inventory/globals"
  autoload :Graph, "#{__dir__}/inventory/graph"
  autoload :GrowingCollections, "#{__dir__}/inventory/growing_collections"
  autoload :Growth, "#{__dir__}/results/growth"
  autoload :HeapFile, "#{__dir__}/capture/heap_file"
  autoload :HeapSeries, "#{__dir__}/leaks/heap_series"
  autoload :HeapText, "#{__dir__}/render/heap_text"
  autoload :Holder, "#{__dir__}/results/holder"
  autoload :Inventories, "#{__dir__}/inventory/inventories"
  autoload :Markup, "#{__dir__}/support/markup"
  autoload :Monitor, "#{__dir__}/production/monitor"
  autoload :Notifications, "#{__dir__}/inventory/notifications"
  autoload :Overhead, "#{__dir__}/capture/overhead"
  autoload :Pack, "#{__dir__}/history/pack"
  autoload :Paths, "#{__dir__}/inventory/paths"
  autoload :Probe, "#{__dir__}/leaks/probe"
  autoload :ProgressLine, "#{__dir__}/render/progress_line"
  autoload :Report, "#{__dir__}/results/report"
  autoload :Reproduction, "#{__dir__}/results/reproduction"
  autoload :RetentionSession, "#{__dir__}/leaks/retention_session"
  autoload :Runtime, "#{__dir__}/capture/runtime"
  autoload :Scorecard, "#{__dir__}/render/scorecard"
  autoload :Session, "#{__dir__}/history/session"
  autoload :Spelling, "#{__dir__}/support/spelling"
  autoload :Suggest, "#{__dir__}/results/suggest"
  autoload :Survey, "#{__dir__}/inventory/survey"
  autoload :Table, "#{__dir__}/support/table"
  autoload :TableData, "#{__dir__}/render/table_data"
  autoload :Tables, "#{__dir__}/render/tables"
  autoload :ThreadLocals, "#{__dir__}/inventory/thread_locals"
  autoload :Traces, "#{__dir__}/traces/traces"
  autoload :TrendStore, "#{__dir__}/history/trend_store"
  autoload :Why, "#{__dir__}/inventory/why"

  private_constant :FileLock, :FileName, :GrowingCollections, :HeapFile, :HeapSeries, :HeapText, :Inventories, :Markup,
                   :Native, :ProgressLine, :Spelling, :Survey, :Table, :TableData, :ThreadLocals, :Why
end

require_relative "railtie" if defined?(Rails::Railtie)
