# frozen_string_literal: true

# The last 24 parsed feeds are kept in a fixed-size ring. Each has about 700 KB of libxml2
# memory, so RSS rises until the ring is full in cycle 12.
require "nokogiri"

FEED = "<feed>#{"<entry>#{"e" * 100}</entry>" * 2_000}</feed>".freeze
RECENT = Array.new(24)
serial = 0

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  seconds: 0.02,
  work: -> {
    2.times { RECENT[(serial += 1) % RECENT.size] = Nokogiri::XML(FEED) }
    nil
  }
}.freeze
