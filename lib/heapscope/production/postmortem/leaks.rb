# frozen_string_literal: true

module HeapScope
  module Records
    # The leaks in one process's Report, as causes of its growth.
    module Leaks
      class << self
        # Each one's `bytes` are what it gained over the captures.
        def of(report, captures)
          return [] unless report&.verdict == :leaking

          all = report.holders.map { ruby(_1, captures - 1) } + report.native_leaks.map { native(_1, captures - 1) }
          all.any? ? all : [other(report.ranked_findings.first)]
        end

        private

        def ruby(holder, steps)
          { kind: :ruby_leak, name: holder.path, fingerprint: holder.fingerprint,
            jobs: holder.sources.map { _1[:name] }, site: holder[:entry_site] || holder.allocation_sites.dig(0, :site),
            bytes: gain(holder.bytes_per_cycle + holder.native_bytes_per_cycle, steps) }
        end

        def native(leak, steps)
          { kind: :native_leak, name: leak.to_s, **leak.to_h.slice(:site, :fingerprint), jobs: [],
            bytes: gain(leak.bytes_per_cycle, steps) }
        end

        def other(finding) = { kind: :other_leak, name: finding.subject || finding.title, jobs: [], bytes: 0 }
        def gain(rate, steps) = [rate * steps, 0].max.round
      end
    end
  end
end
