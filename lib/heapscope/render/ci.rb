# frozen_string_literal: true

require_relative "report/outline"
require_relative "ci/annotations"
require_relative "ci/junit"

module HeapScope
  # Its outline.
  class Report
    # It is defined here, where the private Outline can be named.
    def CI.outline(report) = Outline.new(report)
  end

  # A report for a CI service. In each method, `accepted` has the names of the leaks that fail no build.
  module CI
    class << self
      def leak_names(report) = outline(report).all_entries.map(&:name)

      def junit(report, accepted: []) = JUnit.new(report, accepted).to_s
      def save_junit(report, path, accepted: []) = AtomicFile.write(path, junit(report, accepted:))

      # The lines that make GitHub Actions mark each leak. There are none anywhere else.
      def annotations(report, accepted: [])
        ENV["GITHUB_ACTIONS"] == "true" ? Annotations.new(report, accepted).lines : []
      end
    end
  end
end
