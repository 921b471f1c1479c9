# frozen_string_literal: true

# Tempfiles are left to their finalizers, and objects are asked for their ids.
require "tempfile"

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    10.times { Tempfile.new("upload").tap(&:object_id).close }
    nil
  }
}.freeze
