# frozen_string_literal: true

module HeapScope
  class AutoRun
    # Says when a sample is worth its cost. A healthy run needs four: at its start, after the first cycle, halfway and
    # at its end. The rest of its time goes to cycles, which is what shows a rare leak.
    class Schedule
      # A healthy run has this many cycles, or this many seconds of them.
      LEAST_CYCLES = 1024
      LEAST_SECONDS = 2
      # Samples lie at least one part in this many of the run apart, and take no more than such a part of its time.
      SPACING = 4
      # While something is suspect, this many are taken whatever they cost, and half of them even if time is up. Later
      # ones come when the run has doubled.
      FOR_A_TREND = 10
      # From this share of a resource's bound, each doubling gets one, so a fast leak has a trend in time.
      FIRST_SHARE = 1 / 32.0

      # `work` has the cycles before each sample.
      attr_reader :work, :least_seconds

      def initialize(fewest, within)
        @fewest = fewest
        @least_seconds = [LEAST_SECONDS, within / 2.0].min
        @work = []
        @began = @sampled_at = @half = nil
        @cost = @all_cost = @share = 0.0
      end

      # The block takes it, and gives the share of a bound that is used then. That has the sample's own memory in it.
      def sample(cycles)
        began = Clock.now
        @half = cycles if halfway?(cycles)
        @began ||= began
        @work << cycles
        @sampled_at = began
        @share = yield
        @all_cost += (@cost = Clock.now - began)
      end

      # From the first sample to the last.
      def seconds = @sampled_at - @began

      # The seconds that the cycles have taken.
      def worked = Clock.now - @began - @all_cost

      # Whether the next sample is the one in the middle.
      def halfway?(cycles) = @half.nil? && cycles > 1 && part_done(cycles) >= 0.5

      # Whether a run with no suspect may end.
      def enough?(cycles) = !@half.nil? && cycles >= [@half * 2, @fewest].max && part_done(cycles) >= 1

      # Whether there are samples enough to call a suspect a leak.
      def trend? = work.size * 2 >= FOR_A_TREND

      # Whether a sample may be due by the count alone, however little time has passed.
      def at_mark?(cycles) = cycles == LEAST_CYCLES / 2 || cycles == LEAST_CYCLES || cycles == next_cycle

      # `outlook` is the core's after the last one, and `share` is how much of a resource's bound is used.
      def due?(cycles, outlook, share, is_ending)
        return true if cycles == 1 || is_ending
        return rested * SPACING >= seconds if outlook == :waiting
        return true if outlook != :suspect && milestone?(cycles)

        cycles >= next_cycle && worth_it?(cycles, outlook == :suspect, share)
      end

      private

      def next_cycle = work.last + [work.last / SPACING, 1].max
      def rested = Clock.now - @sampled_at - @cost
      def part_done(cycles) = [cycles.fdiv(LEAST_CYCLES), worked / least_seconds].max
      def milestone?(cycles) = halfway?(cycles) || enough?(cycles)

      def worth_it?(cycles, is_suspect, share)
        return true if share >= [@share * 2, FIRST_SHARE].max
        return [rested, until_milestone(cycles)].min >= @cost * SPACING unless is_suspect

        rested >= @cost * SPACING || work.size < FOR_A_TREND || cycles >= work.last * 2
      end

      # In seconds of work.
      def until_milestone(cycles)
        (@half ? [least_seconds, worked * [@half * 2, @fewest].max / cycles].max : least_seconds / 2.0) - worked
      end
    end
    private_constant :Schedule
  end
end
