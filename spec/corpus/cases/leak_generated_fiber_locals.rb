# frozen_string_literal: true

# Each request keeps its context under a fiber-local key of its own.
require "securerandom"

CASE = {
  leak: true,
  codes: %w[HS003],
  holder: /\AThread\.main/,
  work: -> {
    20.times { Thread.current[:"context_#{SecureRandom.hex(4)}"] = Object.new } # leaks
    nil
  }
}.freeze
