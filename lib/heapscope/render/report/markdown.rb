# frozen_string_literal: true

require_relative "outline"

module HeapScope
  class Report
    # A report for a pull request or a CI summary.
    module Markdown
      class << self
        def render(report)
          outline = Outline.new(report)
          Layout.text(
            "# HeapScope report", "**#{outline.headline}**", list(outline.summary),
            *outline.entries.flat_map { |entry| entry(entry) },
            *section("Notes", list(outline.notes)),
            *outline.tables.flat_map { |title, table| section(title, table.render(:markdown).chomp) },
            *section("This run", list(outline.origin))
          )
        end

        private

        def entry(entry) = ["## #{Markup.markdown(entry.subject)}", Markup.markdown(entry.remark), list(entry.rows)]
        def section(title, body) = body.empty? ? [] : ["## #{title}", body]

        def list(rows)
          rows.map do |label, values|
            texts = values.map { |value| Markup.markdown(value) }
            texts.size == 1 ? "- **#{label}:** #{texts.first}" : ["- **#{label}:**", *texts].join("\n  - ")
          end.join("\n")
        end
      end
    end
  end
end
