# frozen_string_literal: true

require_relative "resource_bounds"

module HeapScope
  # The cycles after the first 8 of `cycles: :auto`. They go on until nothing is suspect, the suspect has clearly kept
  # growing, or the run must end.
  class Confirmation
    # A collection that only swings gets this share of the time, in case it hides a slow leak.
    PATIENCE = 0.1

    # `note` says why the run ended before its answer was clear.
    attr_reader :cycles, :note

    # Make it before the first sample. It loads the code that the stages need, so that none sees that as growth.
    def initialize(sampler, within)
      @sampler = sampler
      @within = within
      @started = Clock.now
      @progress = ProgressLine.new
      @bounds = ResourceBounds.new
      @note = @passed = nil
    end

    # Yields the index of each further cycle.
    def run(cycles, &)
      @cycles = cycles
      @bounds.start(cycles)
      stage(&) while !@note && (@suspect = next_suspect)
    ensure
      @progress.erase
    end

    # Whether it ended to protect the machine, which no healthy work makes it do.
    def unsafe? = !@passed.nil?

    private

    def elapsed = Clock.now - @started

    def next_suspect
      @sampler.suspect(patient: elapsed < @within * PATIENCE) ||
        ("min_retention_cycles" if cycles < @sampler.config.min_retention_cycles)
    end

    def stage(&)
      until @note
        cycle(&)
        next if @note || cycles < Native::Run.cycle_of(@sampler.size)

        @sampler.sample(last: true)
        break if Native::Run.ends_stage?(@sampler.size)
      end
    end

    def cycle
      return stop("its #{Format.plural(@within, "second")} had passed, and `within` allows more") if elapsed >= @within
      return stop(@passed) if (@passed = @bounds.passed { @sampler.collect })

      @progress.show("heapscope: cycle #{cycles + 1}, confirming #{@suspect}")
      yield cycles
      @cycles += 1
    rescue Exception => e # rubocop:disable Lint/RescueException -- a failed expectation is no StandardError
      stop_for(e)
    end

    def stop_for(error)
      raise error if (error in SignalException | SystemExit) || error.class.name&.start_with?("Timeout::")

      # A rake task wraps the error of its work.
      stop("the block raised #{ErrorLine.place(((error in Error) && error.cause) || error)} in cycle #{cycles + 1}")
    end

    def stop(reason)
      sampled = Native::Run.cycle_of(@sampler.size - 1)
      @note = "The run ended after #{Format.plural(cycles, "cycle")}, while it was confirming #{@suspect}: #{reason}." \
              "#{" Its last sample was after cycle #{sampled}." if sampled < cycles}"
    end
  end
end
