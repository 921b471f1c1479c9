# frozen_string_literal: true

module HeapScope
  # What a process and its descendants take together, read from /proc alone. A sum of their RSS counts each shared page
  # once for every process. PSS divides the page among them, so it adds up.
  class Footprint
    # `src/native/family.rs` says what each field is.
    Member = Struct.new(:pid, :ppid, :name, :rss_bytes, :pss_bytes, :private_bytes, :shared_bytes, :cpu_seconds, :exact,
                        :forked, :copy, keyword_init: true)

    # A process that has gone, or is a zombie, is left out.
    def self.of(pid) = new(Native::Family.members(pid).map { Member.new(**_1) })

    # Each parent comes before its children, and those come oldest first.
    attr_reader :processes

    def initialize(processes)
      @processes = processes
    end

    def pss_bytes = processes.sum(&:pss_bytes)

    # Without heapscope's passing copies of them.
    def programs = processes.reject(&:copy)

    # The forks of one parent. The largest process is one of them, or else is that parent.
    def workers
      @workers ||= begin
        forks = programs.drop(1).select(&:forked)
        largest = programs.max_by(&:rss_bytes)
        forks.select { _1.ppid == (forks.include?(largest) ? largest.ppid : largest.pid) }
      end
    end

    def master = processes.find { _1.pid == workers.first&.ppid }

    # What one more worker would add. The pages that it would share are there already.
    def worker_bytes = (workers.sum(&:private_bytes) / workers.size if workers.any? && workers.all?(&:exact))
  end
  private_constant :Footprint
end
