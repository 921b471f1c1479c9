# frozen_string_literal: true

require_relative "round/disturbances"

# Divides a stress run into rounds, each of which is a fresh process.
module StressPlan
  WAYS = %i[plain thread fiber enumerator timeout kill fork trap].freeze
  DISTURBANCES = Stress::Disturbances::RESTS.keys.freeze
  ROUND_SECONDS = 5.0

  # Before Ruby 4.0, a child that is forked while another Ractor runs can hang, with or without heapscope.
  NOT_WITH_RACTORS = (RUBY_VERSION < "4" ? %i[fork] : []).freeze

  class << self
    # Every other round has Ractors. The first two have all else, and the later ones a part, so that what one
    # disturbance hides by its slowness is reached too.
    def rounds(seed, seconds)
      random = Random.new(seed)
      count = [(seconds / ROUND_SECONDS).ceil, 2].max
      Array.new(count) do |index|
        left_out = index.odd? ? NOT_WITH_RACTORS : [:ractors]
        left_out += (DISTURBANCES - [:ractors]).sample(random.rand(5), random:) if index >= 2
        { seed: random.rand(2**32), seconds: seconds / count, ways: WAYS - left_out,
          disturbances: DISTURBANCES - left_out }
      end
    end
  end
end
