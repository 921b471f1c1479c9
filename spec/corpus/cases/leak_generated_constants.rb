# frozen_string_literal: true

# Each query gets a result class of its own, under a new constant.
module Generated; end

serial = 0

CASE = {
  leak: true,
  codes: %w[HS001 HS004],
  holder: /\AGenerated\z/,
  work: -> {
    5.times { Generated.const_set("Result#{serial += 1}", Class.new) } # leaks
    nil
  }
}.freeze
