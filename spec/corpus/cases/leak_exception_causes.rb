# frozen_string_literal: true

# Each failure is raised with the one before it as its cause.
module Poller
  def self.fail_again
    raise IOError, "timed out", cause: @last_error # leaks
  rescue IOError => e
    @last_error = e
  end
end

CASE = {
  leak: true,
  codes: %w[HS001],
  holder: /@last_error/,
  work: -> {
    10.times { Poller.fail_again }
    nil
  }
}.freeze
