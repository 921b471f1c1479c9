# frozen_string_literal: true

module Stress
  # The ways to run an operation. Each yields, and gives the block's outcome or :interrupted.
  class Ways
    # Seconds. An interrupt comes after a delay that is spread evenly over these orders of magnitude.
    DELAY_EXPONENTS = (-4.5..-0.5)

    # Not a StandardError, like the exceptions of request timeouts.
    class Late < Exception; end # rubocop:disable Lint/InheritException

    def initialize(random)
      @random = random
    end

    def plain = yield
    def fiber(&) = Fiber.new(&).resume

    def thread
      Thread.new do
        Thread.current.thread_variable_set(:undisturbed, true)
        yield
      end.value
    end

    # The Enumerator's fiber is left suspended, for the GC to free.
    def enumerator = Enumerator.new { |values| values << yield << nil }.next

    # Without a class, some versions of Timeout unwind with `throw`.
    def timeout(&)
      Timeout.timeout(delay, [Late, nil].sample(random: @random), &)
    rescue Late, Timeout::Error
      :interrupted
    end

    def kill(&)
      victim = Thread.new(&)
      victim.kill unless victim.join(delay)
      victim.value || :interrupted
    end

    # The other lanes are in the middle of their operations, and the child has none of their threads.
    def fork
      outcomes = %i[done refused]
      pid = Process.fork do
        exit!(outcomes.index(yield))
      rescue Exception => e # rubocop:disable Lint/RescueException
        warn e.full_message
        exit!(outcomes.size)
      end
      status = Process.wait2(pid).last
      (status.exited? && outcomes[status.exitstatus]) || raise(Wrong, "a forked child failed: #{status}")
    end

    # Ruby runs a handler on the main thread, so only that lane may use this.
    def trap
      outcome = nil
      Signal.trap(:USR2) { outcome = yield }
      Process.kill(:USR2, Process.pid)
      sleep 0.001 until outcome
      outcome
    end

    private

    def delay = 10**@random.rand(DELAY_EXPONENTS)
  end
end
