# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that ask a running process.
    module LiveProcess
      PID = Option.new("PID PID", "A process id.", type: :count)
      OPTIONS = [
        Option.new("--attach", "Reach a Ruby process that never started heapscope's agent."),
        Option.new("--in-process", "Capture without a fork. The process pauses for the whole walk.")
      ].freeze

      private

      def asking = { attach: options[:attach], in_process: options[:in_process] }

      def client_of(pid)
        require_relative "../production/agent/client"
        AgentLink::Client.new(pid, **asking)
      end

      # A master's heap says little about its workers'.
      def left_out(pid)
        pids = AgentLink::Target.new(pid, attach: options[:attach]).descendants
        pids.empty? ? [] : ["This is process #{pid} alone. Its descendants can be captured too: #{pids.join(", ")}."]
      end
    end
    private_constant :LiveProcess
  end
end
