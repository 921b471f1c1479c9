# frozen_string_literal: true

module HeapScope
  module CI
    # JUnit XML, with one case for each holder and for each other finding that is medium or high. A report with none has
    # one case for its verdict, because CI services take an empty file for a mistake.
    class JUnit
      # What XML cannot hold, besides the control characters.
      FORBIDDEN = /[\uFFFE\uFFFF]/
      OUTCOMES = { failures: :failure, errors: :error, skipped: :skipped }.freeze

      Case = Struct.new(:name, :site, :outcome, :message, :lines)

      def initialize(report, accepted)
        @report = report
        @outline = CI.outline(report)
        @accepted = accepted
      end

      def to_s
        all = cases
        counts = OUTCOMES.transform_values { |outcome| all.count { |one| one.outcome == outcome } }
        totals = attributes(name: "heapscope", tests: all.size, **counts)
        [%(<?xml version="1.0" encoding="UTF-8"?>), "<testsuites#{totals}>", "  <testsuite#{totals}>",
         *all.map { |one| element(one) }, "  </testsuite>", "</testsuites>\n"].join("\n")
      end

      private

      def cases
        found = (@outline.all_entries + @outline.sizes.entries).map do |entry|
          Case.new(entry.name, entry.sites.first, outcome(entry), entry.summary, Table.labelled(entry.rows))
        end
        found.empty? || @report.verdict == :inconclusive ? [*found, verdict] : found
      end

      def outcome(entry)
        return unless entry.serious?

        @accepted.include?(entry.name) ? :skipped : :failure
      end

      def verdict
        Case.new("memory", nil, (:error if @report.verdict == :inconclusive), @outline.headline,
                 Table.labelled(@outline.notes))
      end

      def element(one)
        file, line = one.site&.match(/\A(.*):(\d+)\z/m)&.captures
        body = one.lines.map { |text| escape(text) }.join("\n")
        inner = one.outcome ? "<#{one.outcome}#{attributes(message: one.message)}>#{body}</#{one.outcome}>" : nil
        "    <testcase#{attributes(classname: "heapscope", name: one.name, file:, line:, time: 0)}>" \
          "#{inner || "<system-out>#{escape(one.message)}\n#{body}</system-out>"}</testcase>"
      end

      def attributes(pairs) = pairs.compact.map { |name, value| %( #{name}="#{escape(value)}") }.join
      def escape(text) = Markup.html(text).gsub(FORBIDDEN) { |character| character.dump[1..-2] }
    end
  end
end
