# frozen_string_literal: true

module HeapScope
  class Report
    class Outline
      # The labelled lines that follow the answer: what was measured, what was set aside and what was not checked.
      class Notes
        SHOWN = 5
        # HeapScope 0.7 wrote limitations as "snake_case_words", some with ":Detail".
        OLD_LIMITATION = /\A([a-z0-9]+(?:_[a-z0-9]+)+)(?::(.+))?\z/

        # `minor` are the entries with no finding above low.
        def initialize(report, minor, cycles:)
          @report = report
          @diff = report.diff
          @minor = minor
          @cycles = cycles
        end

        def rows
          all = measured.merge(
            (@cycles ? "Also grew" : "Grew once") => minor_holders, "Note" => minor_findings, "Budget" => budget,
            "Reloads" => @report.summary[:reloads], "Filling" => filling, "Set aside" => set_aside,
            "Limits" => limitations
          )
          Layout.filled(all)
        end

        private

        def leaking? = @report.verdict == :leaking

        # Over several cycles the totals include warm-up, so they are shown only when no holder explains the findings.
        def totals? = @diff && (!@cycles || (leaking? && @report.holders.empty? && !outside_heap?))
        def outside_heap? = @report.findings.all? { |finding| OutsideHeap.finding?(finding) }

        def measured
          return { "Retained" => retained, "Grew" => grown_classes, "Precision" => smallest_leak } if totals?

          leaking? ? {} : { "Checked" => checked, "Precision" => smallest_leak }
        end

        def smallest_leak
          least = @report.summary[:smallest_leak] if @report.verdict == :healthy
          noun = @report.metadata.key?(:phases) ? "a gain" : "a leak"
          "This run would have found #{noun} as small as #{least}." if least
        end

        def heap_change
          return unless @diff&.bytes?

          total = @diff.after.census&.then { |census| ", to #{Format.bytes(census[:bytes])}" }
          "the heap changed by #{Format.bytes(@diff.heap_bytes_estimate_delta, signed: true)}#{total}"
        end

        def checked
          objects, paths = @report.summary.values_at(:objects_checked, :paths_checked)
          objects ||= @report.after&.heap_live_slots
          counts = { "object" => objects, "path" => paths }.filter_map do |noun, count|
            Format.plural(count, noun) if count.is_a?(Integer)
          end
          [counts.join(" on "), *heap_change].join("; ") if counts.any?
        end

        def retained
          objects = Format.plural(@diff.surviving_estimate, "object") if @diff.surviving_estimate
          objects += " of #{Format.count(@diff.allocated_delta)} allocated" if objects && allocations_cover?
          bytes = "heap #{Format.bytes(@diff.heap_bytes_estimate_delta, signed: true)}" if @diff.bytes?
          rss = "RSS #{Format.bytes(@diff.rss_delta, signed: true)}" if @diff.rss_delta
          parts = [objects, bytes, rss].compact
          parts.join("; ") if parts.any?
        end

        def allocations_cover? = @diff.allocated_delta.to_i >= [@diff.surviving_estimate, 1].max

        def grown_classes
          pairs = heaviest_growth(leaking? ? SHOWN : 3).map { |row| [ClassWords.of(row[:name]), growth(row)] }
          leaking? ? Table.columns(pairs) : one_line(pairs.map { |pair| pair.join(" ") })
        end

        def heaviest_growth(limit)
          @diff.class_deltas
               .select { |row| row[:delta_count].positive? || (row[:delta_bytes].positive? && !code?(row)) }
               .min_by(limit) { |row| [-row[:delta_bytes], -row[:delta_count], row[:name]] }
        end

        def code?(row) = CODE_CLASSES.include?(row[:name])

        def growth(row)
          bytes = " (#{Format.bytes(row[:delta_bytes], signed: true)})" unless row[:delta_bytes].zero?
          "#{Format.count(row[:delta_count], signed: true)}#{bytes}"
        end

        def minor_holders
          Layout.first(@minor.filter_map(&:holder), SHOWN) do |holders|
            Table.columns(holders.map { |holder| [holder, rate(holder)] })
          end
        end

        def rate(holder)
          bytes = Format.bytes(holder.bytes_per_cycle + holder.native_bytes_per_cycle, signed: true)
          objects = "#{Format.count(holder.objects_per_cycle, signed: true)} " \
                    "#{holder.objects_per_cycle == 1 ? "object" : "objects"}"
          "#{bytes} and #{objects}#{" a #{period}" if @cycles}"
        end

        def period = @report.metadata[:captures] ? "capture" : "cycle"

        def minor_findings = Layout.first(@minor.reject(&:holder), SHOWN) { |entries| entries.flat_map(&:brief) }

        def budget
          return unless @report.budget_result

          [@report.passed_budget? ? "Passed." : "Failed.",
           *@report.budget_result.values_at(:violations, :warnings).flatten.compact]
        end

        def filling
          Layout.first(@report.filling, SHOWN) { |shown| Table.columns(shown.map { [_1, bound(**_1.bound)] }) }
        end

        def bound(site:, limit: nil, unit: nil, full_bytes: nil, **)
          amount = limit && (unit == "bytes" ? Format.bytes(limit) : [Format.count(limit), *unit].join(" "))
          "#{Format.plain(site)} bounds it#{" at #{Format.plain(amount)}" if amount}." \
            "#{" It holds about #{Format.bytes(full_bytes)} when it is full." if full_bytes}"
        end

        def set_aside
          holders = @report.set_aside - @report.filling
          return one_line(Layout.first(holders, 3) { |shown| shown.map(&:to_s) }) if holders.size > 1 && !leaking?

          Layout.first(holders, SHOWN) { |shown| Table.columns(shown.map { |holder| [holder, holder.reason] }) }
        end

        def limitations
          (@report.limitations + (@diff&.warnings || [])).map do |limitation|
            text = Format.plain(limitation)
            words, detail = OLD_LIMITATION.match(text)&.captures
            words ? "#{words.tr("_", " ").capitalize}#{" (#{detail})" if detail}." : text
          end.uniq
        end

        def one_line(parts) = parts.empty? ? nil : parts.join(", ")
      end
      private_constant :Notes
    end
  end
end
