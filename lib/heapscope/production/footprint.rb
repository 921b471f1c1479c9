# frozen_string_literal: true

require_relative "proc_files"

module HeapScope
  # What a process and its descendants take together, read from /proc alone. A sum of their RSS counts each shared page
  # once for every process. PSS divides the page among them, so it adds up.
  class Footprint
    # `private_bytes` and `shared_bytes` add up to `rss_bytes`. `cpu_seconds` includes its waited-for children's.
    # Without `exact`, the system did not tell what the process shares, and all of its RSS counts as private.
    Member = Struct.new(:pid, :ppid, :rss_bytes, :pss_bytes, :private_bytes, :shared_bytes, :cpu_seconds, :exact,
                        keyword_init: true)

    # Linux reports times in these, whatever its own clock's rate.
    TICKS_PER_SECOND = 100.0
    SIZES = /^(Rss|Pss|Private_Clean|Private_Dirty): +(\d+)/

    class << self
      # A process that has gone, or is a zombie, is left out.
      def of(pid) = new([pid, *ProcFiles.descendants(pid)].filter_map { member(_1) })

      private

      # `stat` is read last, so a process that ended meanwhile is not taken for one that is hidden.
      def member(pid)
        sizes = exact_sizes(pid) || rough_sizes(pid)
        state, parent, *fields = ProcFiles.stat(pid)
        return if sizes[:rss_bytes].zero? || (state in nil | "Z" | "X")

        Member.new(pid:, ppid: parent.to_i, **sizes, cpu_seconds: fields[9, 4].sum(&:to_i) / TICKS_PER_SECOND)
      end

      # Before Linux 4.14 there is only `smaps`, which has the same lines for each mapping.
      def exact_sizes(pid)
        text = ProcFiles.read(pid, "smaps_rollup")
        text = ProcFiles.read(pid, "smaps") if text.empty?
        sums = Hash.new(0)
        text.scan(SIZES) { |name, kilobytes| sums[name] += kilobytes.to_i << 10 }
        sizes(sums["Rss"], sums["Pss"], sums["Private_Clean"] + sums["Private_Dirty"], true) if sums["Pss"].positive?
      end

      def rough_sizes(pid)
        rss = ProcFiles.read(pid, "status")[/^VmRSS:(.*)/, 1].to_i << 10
        sizes(rss, rss, rss, false)
      end

      def sizes(rss_bytes, pss_bytes, private_bytes, exact)
        { rss_bytes:, pss_bytes:, private_bytes:, shared_bytes: rss_bytes - private_bytes, exact: }
      end
    end

    # Each parent comes before its children.
    attr_reader :processes

    def initialize(processes)
      @processes = processes
    end

    def pss_bytes = processes.sum(&:pss_bytes)
  end
  private_constant :Footprint
end
