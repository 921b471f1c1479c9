# frozen_string_literal: true

require_relative "../lockstep"
require_relative "../../spec/support/leaky_extension"

seconds = Integer(ENV.fetch("NATIVE_SECONDS", 60))
# What the leak loses in a cycle. The slower it is, the closer together the samples of malloc lie.
RATES = { "200 KB" => 200_000, "10 KB" => 10_000 }.freeze
TARGETS = { "200 KB" => 1.02, "10 KB" => 1.03 }.freeze

# Gives a run of `cycles: :auto` that is open at its 32nd cycle, and is sampling malloc if it has lost any bytes.
suspect = lambda do |bytes|
  require LeakyExtension.path
  run = HeapScope.const_get(:Sampler).new(mode: :lightweight, force_gc: true, graph: false, config: HeapScope.config)
  run.watch_malloc(HeapScope.const_get(:LibraryPaths).prefixes, nil)
  0.upto(32) do |cycle|
    Leaky.lose(bytes) if (bytes * cycle).positive?
    run.sample && run.note_malloc(cycle) if cycle <= 8 || (cycle % 4).zero?
  end
  abort "malloc is not being sampled" if (Leaky.malloc_address == Leaky.real_malloc_address) == bytes.positive?
  run
end

# Each variant takes the same samples first, so that their heaps are alike.
probe(:cpu) do
  get = ->(run) { ->(path) { Drive.get(path) || run.size } }
  variants = { plain: -> { get.call(suspect.call(0)) }, ended: -> { get.call(suspect.call(200_000).tap(&:stop_sites)) },
               **RATES.to_h { |name, bytes| [name.to_sym, -> { get.call(suspect.call(bytes)) }] } }
  Bench::Lockstep.open(variants) do |lockstep|
    round = -> { Drive::PATHS.map { |path| lockstep.call(path) } }
    round.call
    deadline = Time.now + seconds
    rounds = [round.call]
    rounds << round.call while Time.now < deadline
    variants.keys.to_h { |name| [name, Bench::Lockstep.ratio(rounds, name, :plain)] }
  end
end

# The sampler's table is full after the first 50,000 of these blocks.
probe(:table) do
  run = suspect.call(5000)
  before = HeapScope.memory.parts[:other]
  Drive.run(8)
  100_000.times { Leaky.lose(4096) }
  (HeapScope.memory.parts[:other] - before).fdiv(1 << 20).tap { run.release }
end

probe(:other) { HeapScope.memory.then { |memory| memory.parts[:other].fdiv(memory.rss_bytes) } }

report do
  each_workload(%i[redmine]) do |workload|
    cpu = measure(:cpu, on: workload)
    show = lambda do |title, row, target|
      check title, row[:value], target:, detail: format("%<value>.3f ± %<error>.3f", row)
    end
    TARGETS.each { |name, most| show.call("CPU while a leak of #{name} is sampled / without", cpu[name.to_sym], most) }
    show.call("CPU after the sampling / without", cpu[:ended], 1.01)
    check "MB that the sampler takes with a full table", measure(:table, on: workload), target: 16
    check "#{workload}: the share of RSS in `other`", measure(:other, on: workload), target: 0.1
  end
end
