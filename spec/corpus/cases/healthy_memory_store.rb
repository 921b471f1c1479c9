# frozen_string_literal: true

# ActiveSupport's MemoryStore is bounded at 32 MB, and far from it.
require "active_support"
require "active_support/cache"

CACHE = ActiveSupport::Cache::MemoryStore.new
serial = 0

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    100.times { CACHE.write("page #{serial += 1}", "html" * 50) }
    nil
  }
}.freeze
