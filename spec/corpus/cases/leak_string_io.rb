# frozen_string_literal: true

# A logger writes to a StringIO that nobody reads.
require "logger"
require "stringio"

LOG = Logger.new(StringIO.new)

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\ALOG/,
  work: -> {
    20.times { |i| LOG.info("request #{i}") }
    nil
  }
}.freeze
