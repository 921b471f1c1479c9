# frozen_string_literal: true

module HeapScope
  module Checks
    # The checks that hold one number against a limit.
    module Amounts
      SHOWN = 3

      class << self
        # `unit` is :objects or :bytes. `class_name` counts that class's direct instances only.
        def retained(block, limit:, unit:, class_name: nil, force_gc: true)
          report = Checks.measure(block, force_gc:)
          amount = retained_amount(report, unit, class_name)
          Outcome.new(report, claim: retain_claim(limit, unit, class_name), holds: amount && amount < limit,
                              observed: amount && "it retained #{words(amount, unit)}", detail: holdings(report))
        end

        def heap_growth(block, limit:)
          report = Checks.measure(block, force_gc: true)
          bytes = retained_amount(report, :bytes, nil)
          Outcome.new(report, claim: growth_claim(limit), holds: bytes && bytes > limit,
                              observed: bytes && "it grew by #{words(bytes, :bytes)}", detail: holdings(report))
        end

        def allocated(block, limit:)
          report = Measurement.of(block, force_gc: false)
          count = report.metadata.fetch(:objects_allocated_during)
          Outcome.new(report, claim: allocate_claim(limit), holds: count < limit,
                              observed: "it allocated #{words(count, :objects)}", detail: allocations(report))
        end

        # Without all of the slots, a peak is known only to be at least so large.
        def peak(block, limit:)
          peak = Peak.of(block)
          holds = peak.bytes < limit && (peak.limitations.empty? || nil)
          Outcome.new(peak, claim: peak_claim(limit), holds:, observed: "its peak was #{words(peak.bytes, :bytes)}")
        end

        def retain_claim(limit, unit, class_name)
          "retain less than #{words(limit, unit)}#{" of #{Format.plain(class_name)}" if class_name}"
        end

        def growth_claim(limit) = "grow the heap by more than #{words(limit, :bytes)}"
        def peak_claim(limit) = "peak below #{words(limit, :bytes)}"
        def allocate_claim(limit) = "allocate less than #{words(limit, :objects)}"

        private

        def retained_amount(report, unit, class_name)
          return if report.capped || report.inconclusive

          if class_name
            unit == :bytes ? report.retained_bytes_for(class_name) : report.retained_count_for(class_name)
          else
            (unit == :bytes ? report.diff.heap_bytes_estimate_delta : report.diff.surviving_estimate)&.clamp(0..)
          end
        end

        # Exact, because a rounded amount can look equal to its limit.
        def words(amount, unit) = Format.plural(amount, unit == :bytes ? "byte" : "object")

        # Every holder, however small: a limit can be far below what raises a finding.
        def holdings(report)
          held = (report.holders + report.set_aside).sort_by { |holder| -holder.bytes_per_cycle }
          more = "  and #{Format.plural(held.size - SHOWN, "more holder")}" if held.size > SHOWN
          [*Table.labelled(held.first(SHOWN).flat_map { |holder| holder_rows(holder) }), *more,
           *Table.labelled({ "Grew" => classes(report), "Limits" => report.limitations })].join("\n")
        end

        def holder_rows(holder)
          growth = "#{Format.count(holder.objects_per_cycle, signed: true)} objects, " \
                   "#{Format.bytes(holder.bytes_per_cycle, signed: true)}"
          sites = holder.allocation_sites.first(SHOWN).map { "#{_1[:site]}  #{words(_1[:count], :objects)}" }
          [["Held by", "#{holder}  (#{growth})"], ["Allocated", sites]]
        end

        # The counter is exact, but a census cannot see the classes of what a GC has freed since.
        def allocations(report)
          shared = report.limitations & [Sampler::SHARED_PROCESS]
          Table.labelled({ "On the heap" => classes(report), "Limits" => shared }).join("\n")
        end

        def classes(report)
          grown = report.diff.growing_classes(SHOWN)
          grown.map { "#{_1[:name]} #{Format.count(_1[:delta_count], signed: true)}" }.join(", ") if grown.any?
        end
      end
    end
  end
end
