# frozen_string_literal: true

require_relative "resource_bounds"
require_relative "schedule"
require_relative "snowball"

module HeapScope
  # The cycles of `cycles: :auto`. They go on until nothing is suspect, a leak is confirmed, or the run must end.
  class AutoRun
    # Looking at the machine costs more than a quick cycle does, so it is done once in this many seconds until half
    # of a bound is used.
    LOOK_EVERY = 0.001
    # The pause between cycles while only the clock can settle the answer.
    TRICKLE = 0.01
    # A shorter run with nothing suspect shows no progress.
    QUIET_SECONDS = 1

    # `note` says why the run ended before its answer was clear.
    attr_reader :cycles, :note

    # Make it before the warm-up. It loads the code that the run needs, so that no sample sees that as growth.
    # `take_sample` is called with the cycles so far, and whether the run may end with that sample.
    def initialize(sampler, within, &take_sample)
      @sampler = sampler
      @within = within
      @take_sample = take_sample
      @started = @look_at = Clock.now
      @fewest = [LeakHunt::FIRST_CYCLES, sampler.config.min_retention_cycles].max
      @schedule = Schedule.new(@fewest, within)
      @progress = ProgressLine.new
      @bounds = ResourceBounds.new
      @snowball = Snowball.new
      # Ruby makes a Symbol the first time that it builds a String in this way.
      Format.utf8("")
      @cycles = 0
      @outlook = @note = @passed = nil
    end

    # Yields the index of each cycle.
    def run
      sample(false)
      until @is_over
        sleep TRICKLE if @outlook == :waiting
        @snowball.count(@cycles) { yield @cycles }
        @cycles += 1
        look if time_to_look?
      end
    ensure
      @progress.erase
    end

    # For the core's settings.
    def facts = { auto: true, work: @schedule.work, seconds: @schedule.seconds }

    # Whether it ended to protect the machine, which no healthy work makes it do.
    def unsafe? = !@passed.nil?

    private

    def elapsed = Clock.now - @started
    def snowballed? = @snowball.seen? && @snowball.mark?(@cycles)
    def time_to_look? = @cycles <= @fewest || @schedule.at_mark?(@cycles) || snowballed? || Clock.now >= @look_at
    def may_end? = @cycles >= LeakHunt::FIRST_CYCLES

    def look
      @bounds.start if [1, LeakHunt::FIRST_CYCLES].include?(@cycles)
      passed = @bounds.passed { @sampler.collect }
      reason = passed || lateness
      sample(judges?(reason)) if snowballed? || @schedule.due?(@cycles, @outlook, @bounds.share, reason)
      stop(reason, passed) if reason && may_stop?(passed)
      go_on
    end

    def lateness
      return if elapsed < @within

      "its #{Format.plural(@within, "second")} had passed, and a higher `within` (--within, WITHIN=) gives it longer"
    end

    # Lack of time alone does not leave a suspect without a trend.
    def may_stop?(passed) = may_end? && !@is_over && (passed || !@suspect || @schedule.trend?)

    def go_on
      if @suspect || elapsed > QUIET_SECONDS
        @progress.show("heapscope: cycle #{@cycles + 1}#{", confirming #{@suspect}" if @suspect}")
      end
      @look_at = Clock.now + (@bounds.share < 0.5 ? LOOK_EVERY : 0)
    end

    # Nothing that shows halfway can end the run, so that sample's paths can wait for the next.
    def judges?(reason) = may_end? && !(@schedule.halfway?(@cycles) && !reason && !@suspect && !snowballed?)

    def sample(is_judged)
      @schedule.sample(@cycles) do
        @take_sample.call(@cycles, is_judged)
        judge if is_judged
        @bounds.share_now
      end
    end

    def judge
      reach = 1 + ((@within - elapsed) / @schedule.worked)
      answer = @sampler.outlook(**facts, is_early: elapsed < @schedule.least_seconds, within: @within, reach:,
                                         snowballs: @snowball.seen? && @schedule.trend?)
      @outlook = answer[:outlook].to_sym
      @suspect = answer[:subject]
      @is_over = @cycles >= @fewest && (@outlook == :confirmed || (@outlook == :clear && @schedule.enough?(@cycles)))
    end

    def stop(reason, passed)
      @is_over = true
      @passed = passed
      @note = "The run ended after #{Format.plural(@cycles, "cycle")}" \
              "#{", while it was confirming #{@suspect}" if @suspect}: #{reason}."
    end
  end
end
