# frozen_string_literal: true

module HeapScope
  class Fleet
    # One holder, native leak or other finding, as one process's report has it.
    class Sighting
      NAMED = 5

      attr_reader :process, :findings, :holder, :native_leak

      class << self
        def all(process, report)
          by_holder = report.findings.group_by(&:holder)
          held = report.holders.map { |holder| new(process, by_holder.fetch(holder, []), holder:) }
          held + by_holder.fetch(nil, []).map do |finding|
            native_leak = OutsideHeap.leak_of(finding, report.native_leaks)
            new(process, [finding], native_leak:)
          end
        end

        # The worst one's series and findings, with the lines and sources of all. `total` counts the fleet's processes.
        def merge(same, total)
          worst = same.max_by(&:badness)
          holder = worst.holder && sum(worst.holder, same.map(&:holder))
          native_leak = worst.native_leak && join(worst.native_leak, same.filter_map(&:native_leak))
          seen = seen_in([worst, *same], total)
          new(worst.process, worst.findings.map { |finding| restate(finding, holder, seen) }, holder:, native_leak:)
        end

        def list(names)
          more = " and #{Format.count(names.size - NAMED)} more" if names.size > NAMED
          "#{names.first(NAMED).map { |name| Format.plain(name) }.join(", ")}#{more}"
        end

        private

        def seen_in(sightings, total)
          return [] if total == 1

          names = sightings.map(&:process).uniq
          ["seen in #{names.size} of #{total} processes: #{list(names)}",
           *("these figures are those of #{Format.plain(names.first)}, which leaks fastest" if names.size > 1)]
        end

        def restate(finding, holder, seen)
          Finding.new(**finding.to_h.except(:name, :priority), holder:, derived: finding.derived + seen)
        end

        def sum(worst, all)
          Holder.new(**worst.to_h, entry_site: [worst, *all].filter_map { |holder| holder[:entry_site] }.first,
                                   allocation_sites: sum_rows(all.flat_map(&:allocation_sites), :site, :shallow_bytes),
                                   sources: sum_rows(all.flat_map(&:sources), :name, :bytes))
        end

        def sum_rows(rows, name, size)
          groups = largest_first(rows, size).group_by { |row| row[name] }.values
          largest_first(groups.map { |same| same.inject { |sum, row| add(sum, row) } }, size)
        end

        def largest_first(rows, size) = rows.sort_by.with_index { |row, index| [-row[size].to_i, index] }

        def add(first, second)
          case [first, second]
          in [Hash, Hash] then first.merge(second) { |_, one, other| add(one, other) }
          in [Numeric, Numeric] then first + second
          else first || second
          end
        end

        def join(worst, all)
          sites = [worst, *all].flat_map { |leak| [*leak.site, *leak[:other_sites]] }.uniq
          NativeLeak.new(worst.to_h.merge(other_sites: (sites - [worst.site]).first(NAMED)))
        end
      end

      def initialize(process, findings, holder: nil, native_leak: nil)
        @process = process
        @findings = findings
        @holder = holder
        @native_leak = native_leak
      end

      # A report has one native leak for each library, which is its finding's subject. So equal fingerprints are one
      # entry, and so are two lines that leak in the same library.
      def key = holder ? holder.fingerprint : [findings.first.code, findings.first.subject]

      def rate = holder ? holder.bytes_per_cycle + holder.native_bytes_per_cycle : native_leak&.bytes_per_cycle.to_f

      # One that has a line says more than a faster one that has none.
      def badness
        [findings.map do |finding|
           Findings::SEVERITY_WEIGHT[finding.severity]
         end.max.to_i, native_leak&.site ? 1 : 0, rate]
      end
    end
    private_constant :Sighting
  end
end
