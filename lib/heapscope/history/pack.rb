# frozen_string_literal: true

module HeapScope
  # Where the files of a Pack go.
  module PackPaths
    HEADING = "HeapScope report pack"

    # A README that someone else wrote is left alone.
    def self.of(dir, label)
      base = File.join(dir, FileName.from(:label, label))
      readme = File.join(dir, "README.txt")
      readme = "#{base}.README.txt" if File.file?(readme) && File.binread(readme, HEADING.size) != HEADING
      { json: "#{base}.json", html: "#{base}.html", markdown: "#{base}.md", readme: }
    end
  end
  private_constant :PackPaths

  # A folder to hand to a colleague: one report in every format, and a note on what is there.
  module Pack
    class << self
      # Gives the paths, as `{dir, json, html, markdown, readme}`.
      def export(report, dir, label: "heapscope-report")
        Arguments.instance!(:report, report, Report)
        dir = Arguments.path!(:dir, dir)
        paths = PackPaths.of(dir, label)
        report.save(paths[:json])
        report.save_html(paths[:html])
        report.save_markdown(paths[:markdown])
        AtomicFile.write(paths[:readme], readme(report, FileName.from(:label, label)))
        { dir:, **paths }
      end

      private

      def readme(report, stem)
        <<~TEXT
          #{PackPaths::HEADING}

          #{report.scorecard.to_text}
          #{stem}.html  opens in a browser, and needs no network
          #{stem}.md    is for a pull request or an issue
          #{stem}.json  has all the data, for `heapscope report` and `heapscope compare`

          The files name classes, variables and source lines. Read them before you share them.
        TEXT
      end
    end
  end
end
