# frozen_string_literal: true

# For examples that need a program to work at an even pace, which a busy machine may not let it.
module SteadyWork
  STALLED = 75

  # Source that takes the step 200 times, and exits with STALLED if one pause was a fifteenth of the time.
  def steadily(step) = <<~RUBY
    times = Array.new(200) { #{step}; sleep 0.01; Process.clock_gettime(Process::CLOCK_MONOTONIC) }
    exit #{STALLED} if times.each_cons(2).any? { |from, to| (to - from) * 15 > times.last - times.first }
  RUBY

  # The block runs that program, and does so again if it stalled. Gives the last result, which must be a success.
  def without_stall(tries = 20, &)
    result = yield
    result.status.exitstatus == STALLED && tries > 1 ? without_stall(tries - 1, &) : result.check!
  end
end

RSpec.configure { |config| config.include SteadyWork }
