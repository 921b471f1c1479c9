# frozen_string_literal: true

require_relative "rails_run"

module Matrix
  # The soak at its full length, on the Ruby and the gems of a RailsRun.
  class SoakRun < RailsRun
    # `settings` are the variables that the spec reads.
    def initialize(minor, settings)
      super(minor)
      @settings = settings
    end

    def name = "The soak on #{super}"
    def run = Matrix.step("the soak", prepare.merge(@settings), *rspec, "--order", "defined", SOAK)
  end
end
