# frozen_string_literal: true

require_relative "agent/listener"
require_relative "service"

module HeapScope
  # Lets `heapscope capture` and `heapscope leaks --pid` read this process's heap, through a Unix socket that only its
  # user can reach. See docs/production.md.
  #
  #   HeapScope::Agent.start
  module Agent
    @service = Service.new("agent", AgentLink::Listener)

    # Listens in this process, and in each that it forks. False if it already does; CapabilityError if it cannot.
    def self.start = @service.start

    # Ends a capture that is under way, and removes the socket. False if there was no agent.
    def self.stop = @service.stop
  end
end
