# frozen_string_literal: true

# One String a cycle is kept, beside a backlog that drains and a buffer that is flushed.
AUDIT = []
BACKLOG = Array.new(5000) { |i| "job #{i}" }
FINISHED = []
BUFFER = []

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\AAUDIT\z/,
  work: -> {
    FINISHED.concat(BACKLOG.pop(100))
    BUFFER.clear if BUFFER.size >= 600
    200.times { |i| BUFFER << "line #{i}" }
    AUDIT << "checked #{AUDIT.size}" # leaks
    nil
  }
}.freeze
