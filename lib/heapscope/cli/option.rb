# frozen_string_literal: true

module HeapScope
  class CLI
    # One flag: how it is spelled, what it takes and what it is for.
    class Option
      NUMBERS = {
        count: ["a whole number of at least 1", ->(text) { Integer(text, 10, exception: false) }, 1..(2**62)],
        whole: ["a whole number of at least 0", ->(text) { Integer(text, 10, exception: false) }, 0..(2**62)],
        amount: ["a number of at least 0", ->(text) { Float(text, exception: false) }, 0..1e12],
        positive: ["a number above 0", ->(text) { Float(text, exception: false) }, Float::MIN..1e12]
      }.freeze
      OFF = ["", "0", "false", "no", "off"].freeze

      attr_reader :long, :short, :placeholder, :type, :default, :env

      # `usage` is "--slim", "--[no-]force-gc" or "--top N". `type` is :text, :path, a key of NUMBERS, or the choices.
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

        placeholder ? convert(text, env) : (true unless OFF.include?(text.b.downcase))
      end

      def convert(value, source = long)
        return value unless placeholder
        return choice(value, source) if choices

        NUMBERS.key?(type) ? number(value, source) : text(value, source)
      end

      private

      # A path that looks like a flag means that the path was left out.
      def text(value, source)
        raise UsageError, "#{source} needs a value" if value.empty? || (type == :path && value.start_with?("--"))

        value
      end

      def choice(text, source)
        word = text.b.downcase.delete_prefix(":").tr("-", "_")
        choices.find { |choice| choice.name == word } || reject(source, "one of #{choices.join(", ")}", text)
      end

      def number(text, source)
        expected, parser, range = NUMBERS.fetch(type)
        value = parser.call(text)
        range.cover?(value) ? value : reject(source, expected, text)
      end

      def reject(source, expected, text) = raise(UsageError, "#{source} must be #{expected}, got #{text.inspect}")
    end
    private_constant :Option
  end
end
