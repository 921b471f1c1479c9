# frozen_string_literal: true

module HeapScope
  class CLI
    # One flag: how it is spelled, what it takes and what it is for.
    class Option
      attr_reader :long, :short, :placeholder, :type, :default, :env

      # A word from the system that its locale cannot read keeps its bytes, because it may be a file's name.
      def self.readable(word)
        word.valid_encoding? && word.encoding != Encoding::BINARY ? word : String.new(word, encoding: Encoding::UTF_8)
      end

      # `usage` is "--slim", "--[no-]force-gc" or "--top N". `type` is :text, :path for a file that the command writes,
      # :input for one that it reads, or one for Typed.read.
      def initialize(usage, summary, short: nil, type: :text, default: nil, env: nil)
        @long, @placeholder = usage.split
        @summary = summary
        @short = short
        @type = type
        @default = default
        @env = env
      end

      def key = long.sub(/\A--(\[no-\])?/, "").tr("-", "_").to_sym
      def choices = (type if type.is_a?(Array))
      def switches = [short, [long, placeholder].compact.join(" ")].compact
      def label = switches.join(", ")

      # Each word that selects it.
      def spellings = [short, long.sub("[no-]", ""), long.sub("[no-]", "no-")].compact.uniq

      def description
        shown = default == true ? "on" : default
        [@summary, ("One of #{choices.join(", ")}." if choices), ("Default: #{shown}." if shown)].compact.join(" ")
      end

      def from_environment
        text = ENV.fetch(env, "") if env
        return if text.nil? || text.empty?

        placeholder ? convert(text, env) : (true unless Typed.flag(text) == false)
      end

      # Its value once it is given again. Patterns add up, and any other value replaces the earlier one.
      def after(earlier, value) = type == :patterns ? [*earlier, *convert(value)] : convert(value)

      def convert(value, source = long)
        return value unless placeholder
        return text(value, source) if type in :text | :path | :input

        Typed.read(value, type) { |expected| raise UsageError, "#{source} must be #{expected}, got #{value.inspect}" }
      end

      private

      # A path that looks like a flag means that the path was left out.
      def text(value, source)
        raise UsageError, "#{source} needs a value" if value.empty? || (type != :text && value.start_with?("--"))

        Option.readable(value)
      end
    end
    private_constant :Option

    # The flags that several commands share.
    module Options
      LEVELS = %i[low medium high].freeze

      GLOBAL = [
        Option.new("--config PATH", "Load settings from a YAML or Ruby file.", type: :input, env: "HEAPSCOPE_CONFIG"),
        Option.new("--json", "Print JSON, and nothing else, on standard output."),
        Option.new("--quiet", "Print no notices or warnings.", env: "HEAPSCOPE_QUIET"),
        Option.new("--verbose", "Log progress, and the backtrace of an error."),
        Option.new("--[no-]color", "Colour the output. Default: only on a terminal."),
        Option.new("--help", "Show the help.", short: "-h"),
        Option.new("--version", "Show the version.", short: "-v")
      ].freeze

      MODE = Option.new("--mode MODE", "How much to record.", type: Config::MODES, env: "HEAPSCOPE_MODE")
      FORCE_GC = Option.new("--[no-]force-gc", "Run a full GC before each sample.", default: true)
      TITLE = Option.new("--title TEXT", "The scorecard's title.")
      MARKDOWN = Option.new("--markdown", "Print Markdown.")
      IGNORE = Option.new("--ignore PATTERN", "Set aside the holders and classes that match this text or /pattern/. " \
                                              "It may be repeated.", type: :patterns)
      PATTERNS_GO = "--ignore '…'"

      CODE = [
        Option.new("--file PATH", "The Ruby file to run.", type: :input),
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
