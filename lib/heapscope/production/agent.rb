# frozen_string_literal: true

require_relative "agent/listener"

module HeapScope
  # Lets `heapscope capture` and `heapscope leaks --pid` read this process's heap, through a Unix socket that only its
  # user can reach. See docs/production.md.
  #
  #   HeapScope::Agent.start
  module Agent
    # A fork keeps neither the agent's thread nor its pid, so each child starts an agent of its own.
    module Forks
      def _fork = super.tap { |pid| Guard.run("starting the agent") { Agent.start if Agent.stop } if pid.zero? }

      # It forks without `_fork`, and the parent leaves without cleaning up.
      def daemon(...)
        was_running = Agent.stop
        super
      ensure
        Guard.run("starting the agent") { Agent.start } if was_running
      end
    end
    private_constant :Forks

    @lock = Mutex.new
    @listener = nil

    class << self
      # Listens in this process, and in each that it forks. False if it already does; CapabilityError if it cannot.
      def start
        exclusively do
          next false if @listener&.running?

          @listener&.stop
          @listener = nil
          @listener = AgentLink::Listener.new.tap(&:start)
          Process.singleton_class.prepend(Forks)
          Flights.follow
          true
        end
      end

      # Ends a capture that is under way, and removes the socket. False if there was no agent.
      def stop
        exclusively do
          listener = @listener
          @listener = nil
          listener&.stop
          !listener.nil?
        end
      end

      private

      # A signal handler may not wait on a Mutex, and Puma and Unicorn can fork in one.
      def exclusively
        return false if @lock.owned?

        begin
          sleep 0.001 until @lock.try_lock
          yield
        ensure
          @lock.unlock if @lock.owned?
        end
      end
    end
  end
end
