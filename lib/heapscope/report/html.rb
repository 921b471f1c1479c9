# frozen_string_literal: true

require_relative "outline"

module HeapScope
  class Report
    # A report as one page, which runs no script and fetches nothing.
    module HTML
      STYLE = <<~CSS
        :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
        body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
        h1 { border-left: .4rem solid #2e8b57; padding-left: .8rem; }
        h1.leaking { border-color: #d9372b; }
        h1.inconclusive { border-color: #d99a00; }
        h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; }
        dl { display: grid; grid-template-columns: 7rem 1fr; gap: .2rem 1rem; }
        dt { grid-column: 1; font-weight: 600; }
        dd { grid-column: 2; margin: 0; }
        table { border-collapse: collapse; width: 100%; }
        th, td { border-bottom: 1px solid #8884; padding: .25rem .6rem; text-align: left; }
        .number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
      CSS
      private_constant :STYLE

      class << self
        def render(report)
          outline = Outline.new(report)
          <<~HTML
            <!DOCTYPE html>
            <html lang="en">
            <head>
            <meta charset="utf-8">
            <meta name="viewport" content="width=device-width, initial-scale=1">
            <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
            <title>HeapScope report: #{Markup.html(outline.headline)}</title>
            <style>
            #{STYLE}</style>
            </head>
            <body>
            <h1 class="#{report.verdict}">#{Markup.html(outline.headline)}</h1>
            #{sections(outline).join("\n")}
            </body>
            </html>
          HTML
        end

        private

        def sections(outline)
          notes = outline.notes
          [
            *outline.entries.map { section(_1.subject, "<p>#{Markup.html(_1.remark)}</p>\n#{list(_1.rows)}") },
            *(section("Notes", list(notes)) if notes.any?),
            *outline.tables.map { |title, table| section(title, table.to_html) },
            section("This run", list(outline.origin))
          ]
        end

        def section(title, html) = "<section>\n<h2>#{Markup.html(title)}</h2>\n#{html}\n</section>"

        def list(rows)
          items = rows.map { |label, values| "<dt>#{label}</dt>#{values.map { "<dd>#{Markup.html(_1)}</dd>" }.join}" }
          ["<dl>", *items, "</dl>"].join("\n")
        end
      end
    end
  end
end
