# frozen_string_literal: true

require_relative "handover"
require_relative "outcome"
require_relative "recording"
require_relative "summary"

module HeapScope
  module Suite
    # One run of a suite, from its first example to its report. No failure of heapscope's leaves it.
    class Run
      def initialize(outcome)
        @outcome = outcome
        @handover = Handover.new
        @lock = Mutex.new
      end

      # A suite that an example runs is only a part of that example.
      def open? = !@recording.nil? && @pid == Process.pid

      def open(framework)
        @framework = framework
        @pid = Process.pid
        @part = nil
        @failed = false
        @recording = Recording.new
      end

      def enter_file(path) = record { @recording.enter_file(path) }
      def enter_example(path = nil) = record { @recording.enter_example(path) }
      def leave_example = record { @recording.leave_example }

      # Takes the last sample.
      def stop
        record { @part = @recording.finish(alone: !@handover.used?) }
        @recording = nil
      end

      # In a worker: tells the parent to expect its part.
      def join_parent = record { @handover.announce }

      def hand_over
        stop
        Guard.run("Passing a worker's part to its parent") { @handover.write(@part) if @part }
      end

      # Reports. If that is to fail the suite, it yields a block for `at_exit`.
      def close
        return if @failed || @pid != Process.pid

        Guard.run("Reporting on the suite") do
          parts, missing = @handover.collect
          status = @outcome.publish(Summary.new(@framework, [*parts, @part].compact, missing).report)
          yield exit_with(status) if status
        end
      end

      private

      # A process that a test forks records nothing.
      def record
        return unless open?

        @lock.synchronize do
          next if @recording.nil? || Guard.run("Watching the suite") { [yield] }

          @failed = true
          Guard.run("Ending the watch") { @recording.release }
          @recording = nil
        end
      end

      # A suite that has failed keeps its own status.
      def exit_with(status)
        proc do
          error = $! # rubocop:disable Style/SpecialGlobalVars -- English would add aliases to the program.
          exit(status) if @pid == Process.pid && (error.nil? || (error.is_a?(SystemExit) && error.success?))
        end
      end
    end
  end
end
