# frozen_string_literal: true

# The fresh process behind Bench::Suite#measure: builds a workload, runs one probe, and prints its result as JSON.

require "heapscope"
require_relative "harness"

suite, probe, workload = ARGV
block = Bench::Suite.new(suite).probes.fetch(probe.to_sym)
Bench::Workloads.build(workload.to_sym)
puts "", JSON.generate(block.call)
