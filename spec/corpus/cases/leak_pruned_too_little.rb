# frozen_string_literal: true

# A clean-up runs every third cycle, but removes only half of what has arrived since the last.
INBOX = []
tick = 0

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\AINBOX\z/,
  work: -> {
    200.times { |i| INBOX << "message #{i}" } # leaks
    INBOX.shift(300) if ((tick += 1) % 3).zero?
    nil
  }
}.freeze
