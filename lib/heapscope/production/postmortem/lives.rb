# frozen_string_literal: true

require_relative "life"

module HeapScope
  module Records
    # Reads many Records, on several cores. Nearly all of that work is the core's, which needs no GVL.
    class Lives
      # Each has one graph in memory.
      MAX_THREADS = 4

      # The Life of each Record that has one, in their order. `console` is as for a Postmortem.
      def self.of(records, console) = new(records, console).read

      def initialize(records, console)
        @records = records
        @console = console
        @waiting = Queue.new(records.each_index).close
        @lives = []
        @skipped = records.map { [] }
        @helpers = []
      end

      def read
        start_helpers
        take_turns
        @helpers.each(&:join)
        @skipped.flatten.each { |text| @console.error("skipped #{text}") }
        @lives.compact
      ensure
        @helpers.each(&:kill).select(&:alive?).each(&:join)
      end

      private

      def start_helpers
        Library.load("etc")
        ([Etc.nprocessors, MAX_THREADS, @records.size].min - 1).times { @helpers << Thread.new { help } }
      rescue ThreadError
        nil # The calling thread does their share.
      end

      # Its error is raised by `join`, which then has no other record to wait for.
      def help
        Thread.current.report_on_exception = false
        take_turns
      ensure
        @waiting.clear
      end

      def take_turns
        while (index = @waiting.pop)
          @console.progress("reading process #{Format.count(index + 1)} of #{Format.count(@records.size)}")
          @lives[index] = Life.open(@records[index]) { |text| @skipped[index] << text }
        end
      end
    end
  end
end
