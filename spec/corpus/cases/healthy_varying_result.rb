# frozen_string_literal: true

# The latest result is kept, and its size varies from cycle to cycle.
module Search
  class << self
    attr_accessor :latest
  end
end

sizes = Random.new(11)

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    Search.latest = Array.new(sizes.rand(10..2000)) { |i| "hit #{i}" }
    nil
  }
}.freeze
