# frozen_string_literal: true

# Setting a variable pins its name for good, even after the object is gone.
serial = 0

CASE = {
  leak: true,
  codes: %w[HS001 HS004],
  holder: /Symbol/,
  work: -> {
    100.times { Object.new.instance_variable_set("@field_#{serial += 1}", 1) }
    nil
  }
}.freeze
