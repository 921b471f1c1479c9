# frozen_string_literal: true

module HeapScope
  # A folder to hand to a colleague: one report in every format, and a note on what is there.
  module Pack
    class << self
      # Gives the paths, as `{dir, json, html, markdown, readme}`.
      def export(report, dir, label: "heapscope-report")
        Arguments.instance!(:report, report, Report)
        dir = Arguments.path!(:dir, dir)
        stem = FileName.from(:label, label)
        base = File.join(dir, stem)
        { dir:, json: report.save("#{base}.json"), html: report.save_html("#{base}.html"),
          markdown: report.save_markdown("#{base}.md"),
          readme: AtomicFile.write(readme_path(dir, stem), readme(report, stem)) }
      end

      private

      HEADING = "HeapScope report pack"
      private_constant :HEADING

      # A README that someone else wrote is left alone.
      def readme_path(dir, stem)
        path = File.join(dir, "README.txt")
        foreign = File.file?(path) && File.binread(path, HEADING.size) != HEADING
        foreign ? File.join(dir, "#{stem}.README.txt") : path
      end

      def readme(report, stem)
        <<~TEXT
          #{HEADING}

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
