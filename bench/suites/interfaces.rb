# frozen_string_literal: true

# Times every interface on a small input, and on one ten times as large. ROWS is a pattern for the rows to run, such as
# "^heap: chain", and INPUTS a folder that keeps their inputs for the next run.

require_relative "../interfaces/catalog"
require_relative "../interfaces/rows"

interfaces = Bench::Interfaces
# The first is a tenth of the small input. Its time is taken off the others', because a fixed cost would hide growth.
factors = [0.1, 1, 10]
# Linear work then gives 11, and sorting and the processor's caches add to that. Quadratic work gives 101.
target = 18
# A run's time varies by about this many seconds, so no smaller difference is trusted.
noise = 0.05
ratio = ->(fixed, small, large) { (large - fixed) / [small - fixed, noise].max }

# Noise only adds time, so a row that is near its target is run again and keeps the least of each.
time_row = lambda do |row, inputs|
  once = -> { inputs.map { _1.instance_exec(&row.job) } }
  times = once.call
  times = times.zip(once.call).map(&:min) if ratio.call(*times).between?(target, 2 * target)
  check row.name, ratio.call(*times), target:, detail: times.map { "#{(_1 * 1000).round} ms" }.join(", ")
rescue interfaces::Shell::Failure => e
  check row.name, Float::INFINITY, target:, detail: e.message
end

report do
  rows = interfaces::Rows.new
  names = interfaces::Catalog.names
  stray = (names - rows.covered) + (rows.unscaled.keys - names)
  check "interfaces with neither a row nor a reason", stray.size, target: 0, detail: stray.join(", ")
  chosen = rows.all.select { _1.name.match?(ENV.fetch("ROWS", "")) }
  abort "ROWS matches none of these:\n#{rows.all.map(&:name).join("\n")}" if chosen.empty?
  Dir.mktmpdir do |dir|
    inputs = factors.map { interfaces::Inputs.new(File.expand_path("x#{_1}", ENV.fetch("INPUTS", dir)), _1) }
    chosen.each { time_row.call(_1, inputs) }
  end
  rows.unscaled.group_by(&:last).each { puts "  not timed: #{_2.map(&:first).join(", ")}: #{_1}" } unless ENV["ROWS"]
end
