# frozen_string_literal: true

module HeapScope
  module Tune
    # What one server took to do the jobs. Its costs leave out the first third of them, in which it loads and compiles
    # code, so that work that a remedy only moves into the boot does not pass for a saving.
    class Trial
      FIGURES = %i[pss_bytes cpu_seconds gc_ms p99_ms boot_seconds].freeze
      SAMPLES = 24

      # `timeline` has pairs of the seconds since the first request, and the PSS.
      attr_reader :replies, :timeline, :requests, *FIGURES

      # `traffic` has sent the first job.
      def initialize(server, traffic, boot_seconds)
        @server = server
        @traffic = traffic
        @boot_seconds = boot_seconds
        @timeline = []
        @by_quarter = Hash.new { |quarters, quarter| quarters[quarter] = [] }
      end

      def measure(jobs, connections, deadline)
        @began = Clock.now
        sample(0)
        serve(1...jobs / 3, jobs, connections, deadline)
        cost { serve(jobs / 3...jobs, jobs, connections, deadline) }
        sample(3)
        @pss_bytes = level(3).round
        @replies = @traffic.replies
        @requests = @traffic.seconds.size
        @server = @traffic = nil
        self
      end

      # Of the CPU time. Nil if either is unknown.
      def gc_share = (gc_ms / 1000.0 / cpu_seconds if gc_ms && cpu_seconds.positive?)

      # By how much of itself PSS rose from the third quarter of the jobs to the last.
      def rise = @by_quarter.key?(2) ? (level(3) / level(2)) - 1 : 0.0

      private

      def serve(range, jobs, connections, deadline)
        @traffic.send_jobs(range, connections, deadline, every: [jobs / SAMPLES, 1].max) { sample(4 * _1 / jobs) }
      end

      def cost
        facts = Facts.of(@server)
        cpu_before = cpu_now
        settled = @traffic.seconds.size
        yield
        @cpu_seconds = cpu_now - cpu_before
        @gc_ms = Facts.of(@server).gc_ms_since(facts)
        times = @traffic.seconds.drop(settled).sort
        @p99_ms = times[(times.size * 0.99).ceil - 1] * 1000
      end

      def cpu_now = @server.footprint.processes.sum(&:cpu_seconds)
      def level(quarter) = @by_quarter[quarter].sum.fdiv(@by_quarter[quarter].size)

      def sample(quarter)
        bytes = @server.footprint.pss_bytes
        @timeline << [Clock.now - @began, bytes]
        @by_quarter[quarter] << bytes
      end
    end
  end
end
