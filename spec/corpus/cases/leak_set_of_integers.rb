# frozen_string_literal: true

# A Set remembers every id. Integers are no objects, so only its length grows.
require "set"

SEEN_IDS = Set.new
serial = 0

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\ASEEN_IDS\z/,
  work: -> {
    100.times { SEEN_IDS << (serial += 1) }
    nil
  }
}.freeze
