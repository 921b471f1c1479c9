# frozen_string_literal: true

module Stress
  Kept = Class.new
  Leaked = Class.new
  Made = Class.new

  KEPT = Array.new(500) { Kept.new }.freeze
  COPIES = Array.new(500) { "copy" * 2 }.freeze
  LEAKED = [] # rubocop:disable Style/MutableConstant

  # What heapscope is asked to do. Each operation knows its answer from how it set the heap up.
  module Operations
    # These use something that a process has one of, so only one lane runs them.
    EXCLUSIVE = %i[leak_hunt native_hunt agent_capture agent_lines allocation_tracing].freeze
    SHARED = %i[snapshot deep_snapshot capture why duplicates save_and_load trace memory peak].freeze
    MADE = 200
    CYCLES = 4
    # Far above what the disturbances take and give back.
    LOST_BYTES = 4 << 20

    class << self
      def all
        lacking = [*(%i[agent_capture agent_lines native_hunt peak] unless LINUX), (:allocation_tracing unless HOOKS)]
        SHARED + EXCLUSIVE - lacking
      end

      def snapshot(mode = :standard)
        taken = HeapScope.snapshot(mode:)
        refused_for_ractors(taken)
        Stress.expect("the count of Kept", taken.class_count(Kept.name), KEPT.size)
        taken
      end

      def deep_snapshot = snapshot(:deep)
      def capture = check_heap(HeapScope::Heap.capture)
      def why = Stress.expect("the path", HeapScope.why(KEPT.last).to_s, /\AStress::KEPT\b/)

      def duplicates
        Stress.expect("the copies", HeapScope.duplicates(limit: 9_999).find { _1[:path]["COPIES"] }[:count], 500)
      end

      def save_and_load
        heap = HeapScope::Heap.capture
        path = "#{Process.pid}-#{Thread.current.object_id}.heap"
        loaded = HeapScope::Heap.load(heap.save(path))
        Stress.expect("the loaded heap's bytes", loaded.total_bytes, heap.total_bytes)
        check_heap(loaded)
      ensure
        FileUtils.rm_f(path) if path
      end

      # A request that is cut short, or that a signal handler runs in, has another count. So it has another endpoint.
      def trace
        name = Thread.current.thread_variable_get(:undisturbed) ? "whole" : "disturbed"
        value = HeapScope.trace(name) { HeapScope.span("make") { make } }
        Stress.expect("the block's value", value, MADE)
        check_traces
      end

      def check_traces
        counted = HeapScope.traces["whole"]&.spans&.first&.allocations
        Stress.expect("the span's allocations", counted, MADE) if counted
      end

      def allocation_tracing
        HeapScope::AllocationTracer.with_tracing do
          made, line = Array.new(MADE) { Made.new.tap { Thread.pass if rand(50).zero? } }, __LINE__ # rubocop:disable Style/ParallelAssignment
          sites = [made.first, made.last].map { |object| HeapScope.runtime.allocation_info(object)&.fetch(:line) }
          raise Refused, "a Ractor ended allocation tracing" if sites.include?(nil) && Stress.ractors

          Stress.expect("the allocating lines", sites, [line, line])
          deep_snapshot
        end
      end

      def leak_hunt
        LEAKED.clear
        report = HeapScope.retention_test(cycles: CYCLES) { MADE.times { LEAKED << Leaked.new } }
        refused_for_ractors(report)
        holder = report.holders.find { |found| found.path == "Stress::LEAKED" }
        Stress.expect("the leak's series", holder&.series, (0..CYCLES).map { |cycle| cycle * MADE })
      end

      def native_hunt
        line = __LINE__ + 1
        report = HeapScope.retention_test(cycles: CYCLES + 1) { 64.times { Leaky.lose_without_gvl(LOST_BYTES / 64) } }
        refused_for_ractors(report)
        leak = report.native_leaks.find { _1.library == "leaky" }
        # The stacks of threads that come and go can hide the leak, since Ruby 3.3 takes them from malloc.
        return if leak.nil? && Stress.disturbed

        found = "#{leak&.library} #{leak&.site}"
        Stress.expect("the native leak in #{report}", found, /\Aleaky .*operations.rb:#{line}\z/)
      end

      def peak
        line = __LINE__ + 1
        found = HeapScope.peak { make && Leaky.churn(1, LOST_BYTES) }.sites.find { _1[:site].end_with?(":#{line}") }
        Stress.expect("the bytes of the peak's line", found&.fetch(:bytes), LOST_BYTES..)
      end

      def memory = HeapScope.memory.then { Stress.expect("the sum of the parts", _1.parts.values.sum, _1.rss_bytes) }

      def agent_capture = check_heap(HeapScope.const_get(:AgentLink)::Client.new(Process.pid).capture.heap)

      def agent_lines
        watcher = HeapScope.const_get(:AgentLink)::Watcher.new(Process.pid, every: 1, lines: true)
        2.times do
          watcher.record
          HeapScope.trace("disturbed") { make }
          check_heap(watcher.capture.heap)
        end
      ensure
        watcher&.close
      end

      # Takes every operation's place in a control run.
      def control
        make
        GC.start if rand(4).zero?
      end

      private

      def make = MADE.times { |index| Made.new && (index % 64).zero? && Thread.pass }

      def check_heap(heap)
        rows = heap.paths_to(Kept).map { |row| [row.path, row.count] }
        Stress.expect("the paths to Kept", rows, [["Stress::KEPT[*]", KEPT.size]])
        Stress.expect("the number of retainers", heap.top_retainers(limit: 3).size, 3)
      end

      def refused_for_ractors(result)
        reason = result.limitations.grep(/Ractors are running/).first
        raise Refused, reason if reason
      end
    end
  end
end
