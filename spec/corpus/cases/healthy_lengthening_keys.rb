# frozen_string_literal: true

# A full cache swaps its keys for later ones, which have more digits.
RECENT = (1..20_000).to_h { |id| ["user:#{id}", id] }
serial = 20_000

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    200.times do
      RECENT["user:#{serial += 1}"] = serial
      RECENT.shift
    end
    nil
  }
}.freeze
