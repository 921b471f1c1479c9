# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Renders a saved report.
      class ReportCommand < Command
        include Reporting

        EXTENSIONS = { ".txt" => :text, ".html" => :html, ".md" => :markdown, ".xml" => :junit }.freeze
        OTHER_JSON = "The JSON of run, tune, heap and traces is for other programs; for a page, give those --html PATH."

        command "report", "Print a saved leak report, or convert it.", arguments: "FILE"
        answers "You want to read or share a leak report that you saved with -o."
        example "leaks.json --html leaks.html", "Print the report, and save it as a page."
        example "leaks.json -o leaks.xml", "Convert it to JUnit XML for a CI service."
        accepts :report
        option "--format FORMAT", "What to print or save.", type: %i[text html json markdown md junit]
        takes Options.output("Save it instead: in --format, or as the name's ending says, or as JSON."),
              Options::HTML, Options::GATE

        def call(path)
          report = read(path)
          convert(report, options[:output]) if options[:output]
          display(report) if options[:json] || !options[:output]
          save(report, html: :save_html)
          gate(report.findings)
        end

        private

        def read(path)
          Report.load(path)
        rescue InvalidReportError => e
          raise unless e.message.end_with?("schema_version is missing")

          raise InvalidReportError, "#{e.message}, so this is no leak report. #{OTHER_JSON}"
        end

        def convert(report, path)
          saved(AtomicFile.write(path, render(report, options[:format] || EXTENSIONS.fetch(File.extname(path), :json))))
        end

        def display(report)
          format = options[:format] || :text
          return console.result(report) { report.to_text } if options[:json] || format == :text

          console.verbatim(render(report, format))
        end

        def render(report, format)
          case format
          when :text then report.to_text
          when :html then Report::HTML.render(report)
          when :junit then CI.junit(report)
          when :json then "#{report.to_json}\n"
          else report.to_markdown
          end
        end
      end

      # Writes a report's page.
      class OpenCommand < Command
        include Reporting

        command "open", "Write a saved report as an HTML page, and print the page's path.",
                arguments: "FILE", aliases: %w[html]
        takes Options.output("Where to write the page. Default: beside FILE."), Options::HTML, Options::GATE

        def call(path)
          report = Report.load(path)
          page = FilePath.absolute(page_for(path))
          report.save_html(page)
          console.result({ html: page }) { Format.plain(page) }
          gate(report.findings)
        end

        private

        def page_for(path) = options[:output] || options[:html] || "#{path.delete_suffix(".json")}.html"
        def outputs(path) = [["the page", page_for(path)]]
      end

      # Writes a report in every format.
      class PackCommand < Command
        command "pack", "Write a saved report into a folder as JSON, HTML and Markdown.",
                arguments: "FILE", aliases: %w[export]
        takes Options.output("The folder.", placeholder: "DIR", default: "heapscope-pack")
        option "--label NAME", "The files' name.", default: "heapscope-report"

        def call(path)
          files = Pack.export(Report.load(path), options[:output], label: options[:label])
          show(files) { listing(files) }
        end

        private

        def outputs(_path) = ["the pack's"].product(PackPaths.of(options[:output], options[:label]).values)
      end
    end
  end
end
