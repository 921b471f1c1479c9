# frozen_string_literal: true

module HeapScope
  class CLI
    # The flags that several commands share.
    module Options
      LEVELS = %i[low medium high].freeze

      GLOBAL = [
        Option.new("--config PATH", "Load settings from a YAML or Ruby file.", type: :path, env: "HEAPSCOPE_CONFIG"),
        Option.new("--json", "Print JSON, and nothing else, on standard output."),
        Option.new("--quiet", "Print no notices or warnings.", env: "HEAPSCOPE_QUIET"),
        Option.new("--verbose", "Log progress, and the backtrace of an error in the measured code."),
        Option.new("--[no-]color", "Colour the output. Default: only on a terminal."),
        Option.new("--help", "Show the help.", short: "-h"),
        Option.new("--version", "Show the version.", short: "-v")
      ].freeze

      MODE = Option.new("--mode MODE", "How much to record.", type: Config::MODES, env: "HEAPSCOPE_MODE")
      FORCE_GC = Option.new("--[no-]force-gc", "Run a full GC before each sample.", default: true)
      TITLE = Option.new("--title TEXT", "The scorecard's title.")
      MARKDOWN = Option.new("--markdown", "Print Markdown.")

      CODE = [
        Option.new("--file PATH", "The Ruby file to run.", type: :path),
        Option.new("--eval CODE", "The Ruby code to run.", short: "-e")
      ].freeze

      GATE = [
        Option.new("--fail-on LEVEL", "Exit 1 on a finding at or above this severity.", type: [*LEVELS, :none]),
        Option.new("--fail-on-high", "The same as --fail-on high."),
        Option.new("--fail-on-medium", "The same as --fail-on medium.")
      ].freeze

      def self.output(summary, placeholder: "PATH", default: nil)
        Option.new("--output #{placeholder}", summary, short: "-o", type: :path, default:)
      end

      HTML = Option.new("--html PATH", "Save the report as an HTML page.", type: :path)
      REPORT = [output("Save the report as JSON."), HTML, *GATE].freeze
    end
    private_constant :Options
  end
end
