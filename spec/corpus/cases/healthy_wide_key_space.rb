# frozen_string_literal: true

# Random traffic fills a cache of 2,000 keys. It is far from full after eight cycles, but slows in each.
RATES = {}
traffic = Random.new(3)

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    300.times { traffic.rand(2000).then { |zone| RATES[zone] ||= ["zone #{zone}", zone.even? ? {} : []] } }
    nil
  }
}.freeze
