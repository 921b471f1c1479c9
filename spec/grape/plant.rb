# frozen_string_literal: true

# Makes each example of the file that PLANT names leak.
require_relative "each_example"

PLANTED = [] # rubocop:disable Style/MutableConstant
EachExample.call { |file| PLANTED << ("x" * 10_000) if file == ENV["PLANT"] }
