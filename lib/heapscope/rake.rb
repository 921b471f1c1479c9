# frozen_string_literal: true

require "rake"
require_relative "base"

# The heapscope:* tasks. Their code is loaded when one runs.
module HeapScope
  autoload :Tasks, "#{__dir__}/integrations/tasks"
  private_constant :Tasks

  {
    leaks: "Find what leaks in PATHS=/a,/b or HAR=visit.har or FILE=work.rb or TASK=name " \
           "(HEADERS, RELOAD, CYCLES, WITHIN, WARMUP, IGNORE, OUTPUT)",
    heap: "Show what holds the app's memory, after PATHS, HAR, FILE or TASK if given (HEADERS, TOP, CLASS, OUTPUT)",
    boot: "Show what each gem costs at boot in RSS, who required it, and whether it runs in PATHS or HAR " \
          "(HEADERS, TOP, OUTPUT)",
    traces: "Show where requests of PATHS=/a,/b or HAR allocate, by span and line (HEADERS, CYCLES, WARMUP, OUTPUT)",
    baseline: "Record the leaks and sizes of PATHS, HAR, FILE or TASK, for heapscope:check (BASELINE, HEADERS, RELOAD)",
    check: "Fail if the work has a new leak, or retains or needs more memory than its baseline " \
           "(BASELINE, THRESHOLD, SIZE_THRESHOLD, HEADERS, RELOAD)"
  }.each do |name, description|
    ::Rake.application.last_description = description
    ::Rake::Task.define_task("heapscope:#{name}") { Tasks.run(name) }
  end
end
