# frozen_string_literal: true

module HeapScope
  class Report
    class Outline
      # One holder with all the findings that point at it, or one finding that has no holder.
      class Entry
        SHOWN = 3
        NO_FINDING = "It grew, but raised no finding."
        # HeapScope 0.7 put the label inside each sentence.
        OLD_LABEL = /\A(Observed fact|Derived): /
        # A CI service obeys "::error" at the start of a line in its log, and "##[error]" anywhere.
        LOG_COMMAND = /(?<![^[:space:]]):(?=:)|(?<=#)#(?=\w*\[)/

        attr_reader :holder

        # Holders in the report's order, then the other findings by rank.
        def self.list(report)
          by_holder = report.findings.group_by(&:holder)
          loose = by_holder.fetch(nil, []).sort_by.with_index { |finding, index| [-finding.priority, index] }
          held = (report.holders | by_holder.keys.compact).map { |holder| new(holder, by_holder.fetch(holder, [])) }
          held + loose.map { |finding| new(nil, [finding], OutsideHeap.leak_of(finding, report.native_leaks)) }
        end

        def initialize(holder, findings, native = nil)
          @holder = holder
          @native = native
          @findings = findings
          @lead = findings.first
        end

        def severity = @findings.map(&:severity).max_by { |level| Findings::SEVERITY_WEIGHT[level] } || :low
        def serious? = severity != :low
        def leak? = !(holder || @native).nil? || @lead.code == OutsideHeap::RESOURCE
        def name = holder&.to_s || @lead.subject || @lead.title
        def rate = holder ? holder.bytes_per_cycle + holder.native_bytes_per_cycle : @native&.bytes_per_cycle.to_f

        # What it measured at each sample, and in which unit.
        def series = (holder || @native)&.series || []
        def unit = holder ? holder.unit : "bytes"

        def subject
          kind = @native&.library ? "native memory" : holder&.class_name
          kind ? ClassWords.after(name, kind) : name
        end

        def summary = @lead ? [code(@lead), *sentences(@lead.facts).first].join(": ") : NO_FINDING

        # Its lines, the one to look at first.
        def sites
          return [*@native&.site] unless holder

          [*holder[:entry_site], *holder.allocation_sites.map { |row| row[:site] }, *holder[:stored_at]]
        end

        def remark = "#{severity.upcase}  #{code(@lead)}"

        def rows
          return Layout.filled(holder_rows) unless @lead

          Layout.filled(
            "Observed" => observed, "Derived" => sentences(@lead.derived), **(holder ? holder_rows : native_rows),
            "Related" => related, "Hypothesis" => @lead.hypothesis, "Suspected" => @lead.suspected_cause,
            "Next" => @lead.suggestions
          )
        end

        # A finding in one line. The allocator's has its advice too, since that is all that the run found.
        def brief
          fact = sentences(@lead.facts).first || subject
          ["#{code(@lead)}: #{Format.plain(fact)}", *(@lead.suggestions if @lead.code == OutsideHeap::ALLOCATOR)]
        end

        private

        def code(finding) = [Format.plain(finding.code), finding.name&.tr("_", " ")].compact.join(" ")

        def sentences(list) = list.map { |sentence| Format.plain(sentence).sub(OLD_LABEL, "") }

        def observed
          first, *rest = sentences(@lead.facts)
          bars = Format.sparkline(series) if series.size > 2
          first || bars ? [[first, bars].compact.join("  "), *rest, *kept_resources] : []
        end

        def kept_resources
          sentences(@findings.drop(1).select { |finding| finding.code == OutsideHeap::RESOURCE }.flat_map(&:facts))
        end

        def related
          codes = @findings.map { |finding| code(finding) }.uniq.drop(1)
          codes.join(", ") if codes.any?
        end

        def holder_rows
          {
            "Contains" => contains, "Through" => (holder.heaviest_path unless holder.heaviest_path == holder.path),
            "Also" => Layout.first(holder.other_paths, SHOWN, &:itself), "Allocated" => allocated,
            "Stored" => stored, "From" => sources,
            "Keys" => holder.sample_keys.map { |key| Format.plain(key).gsub(LOG_COMMAND) { |mark| "\\#{mark}" } }
          }
        end

        # Where the code was not read, the line that made the entries stands for the one that stored them.
        def stored
          lines = holder[:stored_at] || [*holder[:entry_site]]
          lines.map { |site| Format.plain(site) } unless lines == holder.allocation_sites.map { |row| row[:site] }
        end

        def native_rows
          return {} unless @native&.site

          sites = [[@native.site, *@native[:allocated_in]].join(", in "), *@native[:other_sites]]
          { "Allocated" => sites.map { |site| Format.plain(site) } }
        end

        def contains
          parts = shares(holder.top_classes).map { |row, share| "#{ClassWords.of(row[:name])} #{share}" }
          parts.join(", ") if parts.any?
        end

        def allocated
          pairs = shares(holder.allocation_sites).map.with_index do |(row, share), index|
            inner = row[:allocated_in] unless row[:allocated_in] == row[:site]
            [row[:site], "#{share}#{" of the bytes" if index.zero?}#{", in #{Format.plain(inner)}" if inner}"]
          end
          Table.columns(pairs)
        end

        def sources
          Layout.first(holder.sources, SHOWN) do |rows|
            Table.columns(rows.map { |row| [Format.plain(row[:name]), Format.bytes(row[:bytes], signed: true)] })
          end
        end

        # The largest rows, each with its share of all the rows' bytes.
        def shares(rows)
          total = rows.sum { |row| row[:shallow_bytes].to_i.abs }
          rows.sort_by.with_index { |row, index| [-row[:shallow_bytes].to_i, index] }
              .first(SHOWN).map { |row| [row, Format.percent(row[:shallow_bytes].to_i, total)] }
        end
      end
      private_constant :Entry
    end
  end
end
