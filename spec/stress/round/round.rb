# frozen_string_literal: true

require_relative "disturbances"
require_relative "leftovers"
require_relative "operations"
require_relative "ways"

module Stress
  # Runs operations in two lanes, the main thread and one more, amid disturbances. The seed fixes what each lane does
  # and in what order. How the threads interleave is up to the system.
  class Round
    def initialize(seed:, seconds:, ways:, disturbances:, control:)
      @random = Random.new(seed)
      @seconds = seconds
      @ways = ways.map(&:to_sym)
      @disturbances = disturbances.map(&:to_sym)
      @control = control
      @operations = Operations.all
      # Made in full beforehand, so that it is no growth for a leak hunt to find.
      @counts = { operations: @operations.to_h { |name| [name, { done: 0, refused: 0, interrupted: 0 }] },
                  amid: (@ways + @disturbances).to_h { |name| [name, 0] } }
    end

    def run
      HeapScope.config.trace_rate = 1.0
      HeapScope.config.trace_bytes = @random.seed.odd?
      before = Leftovers.read
      with_agent do
        @operations.each { |name| Stress.expect("#{name}, undisturbed", attempt(name), :done) }
        amid_disturbances { run_lanes }
      end
      Stress.expect("what is left", Leftovers.read, before)
      Operations.check_traces
      @counts
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def own_random = Random.new(@random.rand(2**32))

    def with_agent
      HeapScope::Agent.start if LINUX && !@control
      yield
      HeapScope::Agent.stop
    end

    def amid_disturbances
      Stress.disturbed = true
      Stress.ractors = @disturbances.include?(:ractors)
      threads = @disturbances.map { |name| Thread.new(own_random) { |random| disturb(name, random) } }
      yield
      @finished = true
      threads.each(&:join)
    end

    def disturb(name, random)
      disturbances = Disturbances.new(random) { |operation| attempt(operation) }
      loop do
        started = now
        disturbances.public_send(name)
        @counts[:amid][name] += 1
        break if @finished

        disturbances.rest(name, now - started)
      end
    end

    def run_lanes
      deadline = now + @seconds
      other = Thread.new(own_random) { |random| lane(random, Operations::SHARED, @ways - [:trap], deadline) }
      # The exclusive operations are listed twice, because they have only this lane.
      lane(own_random, @operations + (@operations & Operations::EXCLUSIVE), @ways, deadline)
      other.join
    end

    # However slow the machine, the first pass uses each way, and runs each operation once to its end.
    def lane(random, operations, ways, deadline)
      runner = Ways.new(random)
      first = operations.uniq.map { |name| [name, :thread] } + ways.map { |way| [operations.sample(random:), way] }
      first.each { |name, way| step(runner, name, way) }
      step(runner, operations.sample(random:), ways.sample(random:)) while now < deadline
    end

    def step(runner, name, way)
      outcome = runner.public_send(way) { attempt(name) }
      Stress.expect("the GC is off after #{name} in #{way}", GC.enable, false)
      @counts[:operations][name][outcome] += 1
      @counts[:amid][way] += 1
    end

    def attempt(name)
      Operations.public_send(@control ? :control : name)
      :done
    rescue Refused, HeapScope::CapabilityError => e
      expected?(e.message) ? :refused : raise
    end

    # The agent may still be at work for a client that was interrupted.
    def expected?(reason)
      (Stress.ractors && reason.include?("Ractor")) || reason.include?("another capture is under way")
    end
  end
end
