# frozen_string_literal: true

# A ring of 10,000 slots is made at boot, and is still filling at the end.
RING = Array.new(10_000)
written = 0

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    200.times { RING[(written += 1) % RING.size] = "event #{written}" }
    nil
  }
}.freeze
