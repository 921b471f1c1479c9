# frozen_string_literal: true

# Jobs that exist from the start move from one collection to another.
Job = Struct.new(:id, :payload)
PENDING = Array.new(5000) { |i| Job.new(i, "payload #{i}") }
DONE = {}

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    PENDING.shift(200).each { |job| DONE[job.id] = job }
    nil
  }
}.freeze
