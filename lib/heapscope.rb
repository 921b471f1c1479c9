# frozen_string_literal: true

require_relative "heapscope/version"
require_relative "heapscope/errors"
require_relative "heapscope/extension"
require_relative "heapscope/format"
require_relative "heapscope/arguments"
require_relative "heapscope/config"
require_relative "heapscope/noise"
require_relative "heapscope/api/configuration"
require_relative "heapscope/timestamp"
require_relative "heapscope/atomic_file"
require_relative "heapscope/json_output"
require_relative "heapscope/json_file"
require_relative "heapscope/schema"
require_relative "heapscope/shape"
require_relative "heapscope/shapes"
require_relative "heapscope/snapshot"
require_relative "heapscope/diff"
require_relative "heapscope/library_paths"
require_relative "heapscope/native_json"
require_relative "heapscope/process_info"
require_relative "heapscope/sampler"
require_relative "heapscope/collector"
require_relative "heapscope/trends"
require_relative "heapscope/analysis"
require_relative "heapscope/retention_report"
require_relative "heapscope/leak_hunt"
require_relative "heapscope/api/measuring"
require_relative "heapscope/graph_walk"
require_relative "heapscope/api/heaps"

# Finds what keeps a Ruby process's memory, and which code allocates it.
module HeapScope
  private_constant :Native

  autoload :Diagnostics, "#{__dir__}/heapscope/diagnostics"
  autoload :Finding, "#{__dir__}/heapscope/finding"
  autoload :Findings, "#{__dir__}/heapscope/findings"
  autoload :Graph, "#{__dir__}/heapscope/graph"
  autoload :Heap, "#{__dir__}/heapscope/heap"
  autoload :Holder, "#{__dir__}/heapscope/holder"
  autoload :Report, "#{__dir__}/heapscope/report"
  autoload :Why, "#{__dir__}/heapscope/why"
  private_constant :Why
end
