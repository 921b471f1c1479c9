# frozen_string_literal: true

require_relative "../results/report"

module HeapScope
  # The methods of a Report that need the rooms after its own.
  class Report
    autoload :HTML, File.expand_path("../render/report/html", __dir__)
    autoload :Markdown, File.expand_path("../render/report/markdown", __dir__)
    autoload :Text, File.expand_path("../render/report/text", __dir__)

    def self.from_retention_session(session) = Arguments.instance!(:session, session, RetentionSession).finish

    def scorecard(title: "HeapScope") = Scorecard.from_report(self, title:)
    def table(format: :ascii) = TableData.class_growth(diff&.class_deltas || classes).render(format)
    def findings_table(format: :ascii) = Tables.findings(self, format:)
    def print(io = $stdout) = tap { io.puts(to_text) }
    def to_text = Text.render(self)
    alias to_s to_text
    def to_markdown = Markdown.render(self)
    def save_markdown(path) = AtomicFile.write(path, to_markdown)
    def save_html(path) = AtomicFile.write(path, HTML.render(self))
  end
end
