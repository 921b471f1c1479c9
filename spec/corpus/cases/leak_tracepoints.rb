# frozen_string_literal: true

# A TracePoint is enabled for each job and never disabled.

CASE = {
  leak: true,
  codes: %w[HS001 HS005 HS006],
  holder: /./,
  work: -> {
    3.times { TracePoint.new(:script_compiled) { nil }.enable } # leaks
    nil
  }
}.freeze
