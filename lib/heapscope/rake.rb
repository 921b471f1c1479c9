# frozen_string_literal: true

require "rake"
require_relative "base"

# The heapscope:* tasks. Their code is loaded when one runs.
module HeapScope
  autoload :Tasks, "#{__dir__}/integrations/tasks"
  private_constant :Tasks

  {
    leaks: "Find what leaks in PATHS=/a,/b or FILE=work.rb or TASK=name (CYCLES, WITHIN, WARMUP, IGNORE, OUTPUT)",
    heap: "Show what holds the app's memory, after PATHS, FILE or TASK if given (TOP, CLASS, OUTPUT)",
    traces: "Show where the requests to PATHS=/a,/b allocate, by span and line (CYCLES, WARMUP, OUTPUT)",
    baseline: "Record what PATHS, FILE or TASK retains, for heapscope:check (BASELINE)",
    check: "Fail if the work retains more than its baseline, or has a new leak (BASELINE, THRESHOLD)"
  }.each do |name, description|
    ::Rake.application.last_description = description
    ::Rake::Task.define_task("heapscope:#{name}") { Tasks.run(name) }
  end
end
