# frozen_string_literal: true

module HeapScope
  class CLI
    # For commands that ask a running process's agent.
    module LiveProcess
      PID = Option.new("PID PID", "A process id.", type: :count)
      IN_PROCESS = Option.new("--in-process", "Capture without a fork. The process pauses for the whole walk.")

      private

      def client_of(pid)
        require_relative "../production/agent/client"
        AgentLink::Client.new(pid, in_process: options[:in_process])
      end
    end
    private_constant :LiveProcess

    # Captures a running process at intervals. If that is cut short, it reports on the captures that it has.
    class Watch
      def initialize(client, console, every:, samples:)
        @client = client
        @console = console
        @every = every
        @samples = samples
        @series = HeapSeries.new
        @taken = 0
      end

      def report(metadata)
        collect
        @series.report(metadata)
      rescue Interrupt, SnapshotError, CapabilityError => e
        raise if @taken < 2

        reason = e.is_a?(Interrupt) ? "it was interrupted" : e.message
        @series.report(metadata, ["The run ended after #{@taken} of #{@samples} captures: #{reason.chomp(".")}."])
      end

      private

      def collect
        due = Clock.now
        @samples.times do
          wait_until(due)
          due = Clock.now + @every
          @console.progress("capture #{@taken + 1} of #{@samples}")
          @series.add(@client.capture.heap, "capture #{@taken + 1}")
          @taken += 1
        end
        @console.progress("analysing")
      end

      def wait_until(due)
        while (left = due - Clock.now).positive?
          @console.progress("#{@taken} of #{@samples} captured; next in #{left.ceil} s; Ctrl-C reports now")
          sleep [left, 1].min
        end
      end
    end
    private_constant :Watch
  end
end
