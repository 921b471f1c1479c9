# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that ask a running process's agent.
    module LiveProcess
      IN_PROCESS = Option.new("--in-process", "Capture without a fork. The process pauses for the whole walk.")

      private

      def client_of(pid)
        require_relative "../production/agent"
        require_relative "../production/agent/client"
        Agent.const_get(:Client).new(pid, in_process: options[:in_process])
      end
    end
    private_constant :LiveProcess
  end
end
