# frozen_string_literal: true

# A periodic job runs in one cycle of three, and its results are kept.
module Nightly
  RESULTS = []

  def self.run
    20.times { |i| RESULTS << "result #{i}" } # leaks
  end
end

tick = 0

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\ANightly::RESULTS\z/,
  work: -> {
    Nightly.run if ((tick += 1) % 3).zero?
    nil
  }
}.freeze
