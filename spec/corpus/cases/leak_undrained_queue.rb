# frozen_string_literal: true

# Events go on a Queue whose consumer has died.
EVENTS = Queue.new

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\AEVENTS\z/,
  work: -> {
    50.times { |i| EVENTS << { id: i } } # leaks
    nil
  }
}.freeze
