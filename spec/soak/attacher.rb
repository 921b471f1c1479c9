# frozen_string_literal: true

# Attaches to the process ARGV[0], ARGV[1] times. Most attaches only turn the allocation hook on and leave, because a
# capture costs a hundred times as much.

require "heapscope"
require "heapscope/production/agent/watcher"

pid, count = ARGV.map { Integer(_1) }
link = HeapScope.const_get(:AgentLink)
count.times do |index|
  watcher = link::Watcher.new(pid, every: 60, lines: true, attach: true)
  index % 10 == 5 ? watcher.memory : watcher.record
  watcher.capture if index % 25 == 24
ensure
  watcher&.close
end
