# frozen_string_literal: true

module HeapScope
  # What a process and its descendants take, in words. `facts` are those of the JSON.
  class FootprintText
    SHOWN = 24
    SIZES = %i[pss_bytes private_bytes shared_bytes rss_bytes].freeze

    def initialize(facts)
      @facts = facts
      @processes = facts[:processes]
    end

    def family = [[headline, *container], table, [*one_more, *hidden]]

    # For a process that has no descendants.
    def alone
      process = @processes.first
      sizes = sharing(process) if process&.fetch(:exact)
      cluster = @facts[:forked_from]&.then { "It is a fork. For its whole cluster, run: heapscope memory #{_1}" }
      [*sizes, *container, *hidden, *cluster]
    end

    private

    def bytes(number) = Format.bytes(number)
    def exact? = @processes.all? { _1[:exact] }

    def sharing(process)
      pss, own, shared = SIZES.map { bytes(process[_1]) }
      "It costs #{pss} (PSS): #{own} that is private, and its part of #{shared} that it shares with other processes."
    end

    def headline
      all = "#{Format.plural(@processes.size, "process", "processes")} take"
      return "#{all} at most #{bytes(@facts[:pss_bytes])}." unless exact?

      "#{all} #{bytes(@facts[:pss_bytes])} together (PSS). Their RSS adds up to " \
        "#{bytes(@processes.sum { _1[:rss_bytes] })}, because it counts a shared page in each."
    end

    def container
      limit, usage = @facts.values_at(:limit_bytes, :usage_bytes)
      return unless limit

      "The container uses #{bytes(usage)} of its limit of #{bytes(limit)} (#{Format.percent(usage, limit)}), without " \
        "the file cache that the kernel can take back."
    end

    def table
      rest = Rest.row(@processes.drop(SHOWN), "more process", "more processes")
      rows = @processes.first(SHOWN).map { [_1[:pid].to_s, label(_1), *cells(_1)] }
      rows << ["", rest[:name], *cells(rest)] if rest
      Table.columns([["PID", "", "PSS", "Private", "Shared", "RSS"], *rows].map { ["", *_1] }, right: [1, 3, 4, 5, 6])
    end

    def label(process) = process[:role] == :other ? process[:name] : process[:role].name
    def cells(process) = SIZES.map { process[:exact] == false && _1 != :rss_bytes ? "-" : bytes(process[_1]) }

    def one_more
      cost, limit, usage = @facts.values_at(:worker_bytes, :limit_bytes, :usage_bytes)
      return unless cost&.positive?

      more = [limit - usage, 0].max / cost if limit
      room = more && " The container has room for #{more.zero? ? "none" : "#{Format.count(more)} more"}."
      "One more worker would cost about #{bytes(cost)}, the mean of their private memory.#{room}"
    end

    def hidden
      pids = @processes.reject { _1[:exact] }.map { _1[:pid] }
      return if pids.empty?

      "The system does not tell this user what #{pids.one? ? "process" : "processes"} #{pids.join(", ")} " \
        "#{pids.one? ? "shares" : "share"}, so all of RSS is counted. Run this as the same user, or as root."
    end
  end
end
