# frozen_string_literal: true

module HeapScope
  module Suite
    # Makes one Report of the parts of a suite's processes.
    class Summary
      # `missing` counts the workers that gave no part.
      def initialize(framework, parts, missing)
        @framework = framework
        @parts = parts
        @missing = missing
        @verdict = Native::Suite.verdict(parts.map(&:observation))
        @sites = SiteRows.new
      end

      def report
        findings = @verdict[:leaks].map { |row, finding| Finding.new(**finding, holder: holder(row)) }
        holders = findings.map(&:holder)
        ReportBuilder.new(findings:, holders:, set_aside: @verdict[:set_aside].map { |row| holder(row) },
                          allocation_sites: holders.flat_map(&:allocation_sites), summary:)
                     .doubt(doubts).note(@parts.flat_map(&:limitations)).build(metadata)
      end

      private

      def holder(row) = @sites.holder(row)
      def metadata = { kind: "suite", examples: @verdict[:framework][:examples], processes: @parts.size }

      def doubts
        lost = "#{Format.plural(@missing, "worker")} ended with no report." if @missing.positive?
        seen = @parts.empty? ? ["No example ran in a process that heapscope could watch."] : @verdict[:doubts]
        [*lost, *@parts.flat_map(&:doubts), *seen].uniq
      end

      def summary
        return {} if @parts.empty?

        files = @verdict[:files].map { |name, kept| { name: name.name, **kept } }
        ends = @verdict.slice(:objects, :bytes).transform_values { |before, after| { before:, after: } }
        { smallest_leak: @verdict[:smallest_leak],
          suite: { **ends, code_bytes: @verdict[:code_bytes], files: files.sort_by do |file|
                                                                       [-file[:bytes], file[:name]]
                                                                     end,
                           framework: { name: @framework, **@verdict[:framework] } } }
      end
    end
  end
end
