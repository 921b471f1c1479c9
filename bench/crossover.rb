# frozen_string_literal: true

require_relative "lockstep"

module Bench
  # Measures an overhead that is smaller than the 1% by which two processes differ. Two processes run in lockstep, one
  # with the setting on and one with it off, and they change places after each round. So each one's luck cancels out.
  class Crossover
    SWITCH = "switch"
    SIDES = [0, 1].freeze

    # `setting` is called once in each process. It gives a callable that takes true or false, sets the process up so,
    # and gives the job.
    def initialize(arguments, &setting)
      @arguments = arguments
      @setting = setting
    end

    # The ratio of the times with it on and off, as `Lockstep.ratio` gives it. `values` are the job's with it on.
    def measure(head_start:, seconds:)
      Lockstep.open(SIDES.to_h { |side| [side, -> { job(side.zero?) }] }) do |lockstep|
        head_start.times { both_ways(lockstep) }
        deadline = Time.now + seconds
        rounds = [both_ways(lockstep)]
        rounds << both_ways(lockstep) while Time.now < deadline
        Lockstep.ratio(rounds, :on, :off).merge(values: rounds.flatten.map { _1[:on][:value] })
      end
    end

    private

    def job(is_on)
      switch = @setting.call
      work = nil
      ->(argument) { argument == SWITCH ? (work = switch.call(is_on = !is_on)).nil? : work.call(argument) }
    end

    def both_ways(lockstep)
      SIDES.flat_map do |side|
        lockstep.call(SWITCH)
        @arguments.map { |argument| lockstep.call(argument).then { { off: _1[side], on: _1[1 - side] } } }
      end
    end
  end
end
