# frozen_string_literal: true

require_relative "fleet/sighting"

module HeapScope
  # Makes one report of those of many processes, in which each leak is one entry.
  class Fleet
    # `reports` has each process's Report under its name, such as "worker 123". `remarks` are added to the limitations.
    def self.merge(reports, metadata = {}, remarks = []) = new(reports).report(metadata, remarks)

    def initialize(reports)
      raise ArgumentError, "there is no report to merge" if reports.empty?

      @all = reports
      @judged = reports.reject { |_, report| captures(report) < HeapSeries::MIN_HEAPS }
      @idle = @judged.select { |_, report| idle?(report) }.keys
      @idle = [] if @idle.size == @judged.size
      @judged = @judged.empty? ? reports : @judged.except(*@idle)
    end

    # What belongs to one process, such as the two snapshots, is the worst one's.
    def report(metadata, remarks)
      ReportBuilder.new(**found(sightings), diff: worst.diff, suspects: worst.suspects, classes: worst.classes,
                                            capped: reports.any?(&:capped), inconclusive: reports.any?(&:inconclusive))
                   .note(remarks, limitations, unjudged)
                   .summarize(**worst.summary.except(:healthy, :verdict, :finding_codes)).build(extent.merge(metadata))
    end

    private

    def idle?(report) = report.verdict == :inconclusive && report.limitations.include?(HeapSeries::IDLE)
    def reports = @judged.values
    def captures(report) = report.metadata.fetch(:captures, HeapSeries::MIN_HEAPS)
    def extent = worst.metadata.merge(captures: @all.values.sum { captures(_1) }, processes: @all.size)

    # The one that leaks fastest, or else the one that could see least.
    def worst
      @worst ||= reports.max_by do |report|
        [%i[healthy inconclusive leaking].index(report.verdict), Sighting.all(nil, report).sum(&:rate),
         report.summary.dig(:floor_bytes, :uneven).to_i]
      end
    end

    def sightings
      all = @judged.flat_map { |name, report| Sighting.all(name, report) }
      merged = all.group_by(&:key).values.map { |same| Sighting.merge(same, @all.size) }
      merged.sort_by.with_index { |sighting, index| [-sighting.rate, index] }
    end

    def found(merged)
      holders = merged.filter_map(&:holder)
      { holders:, native_leaks: merged.filter_map(&:native_leak), findings: merged.flat_map(&:findings),
        allocation_sites: holders.flat_map(&:allocation_sites), set_aside: aside_beside(holders) }
    end

    def aside_beside(holders)
      aside = reports.flat_map(&:set_aside).sort_by.with_index { |holder, index| [-holder.bytes_per_cycle, index] }
      (holders + aside).uniq(&:fingerprint).drop(holders.size)
    end

    # One that not every process has says whose it is. The worst one's sensitivity stands for all.
    def limitations
      reports.flat_map(&:limitations).uniq.filter_map do |text|
        next (text if worst.limitations.include?(text)) if text.start_with?(HeapSeries::SENSITIVITY)

        names = having(text)
        names.size == @judged.size ? text : "For #{Sighting.list(names)}: #{text}"
      end
    end

    def having(limitation) = @judged.select { |_, report| report.limitations.include?(limitation) }.keys

    def unjudged
      names = @all.keys - @judged.keys - @idle
      [("There were too few captures to judge #{Sighting.list(names)}." if names.any?),
       ("There was too little work to judge #{Sighting.list(@idle)}." if @idle.any?)]
    end
  end
  private_constant :Fleet
end
