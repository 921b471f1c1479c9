# frozen_string_literal: true

module HeapScope
  # Reads a value that a person typed: a flag's, a rake setting's, an environment variable's or a config file's.
  module Typed
    WORDS = { true => %w[true yes on], false => %w[false no off] }.freeze
    DIGITS = { "1" => true, "0" => false }.freeze

    # Plain text or a /pattern/, up to a comma.
    PATTERN = %r{\s*(?:/(.+?)/\s*(?=,|\z)|([^,]+))}

    whole = ->(text) { Integer(text, 10, exception: false) }
    real = ->(text) { Float(text, exception: false) }
    share = ->(text) { real.call(text.delete_suffix("%"))&./(text.end_with?("%") ? 100 : 1) }
    NUMBERS = {
      count: ["a whole number of at least 1", whole, 1..(2**62)],
      whole: ["a whole number of at least 0", whole, 0..(2**62)],
      amount: ["a number of at least 0", real, 0..1e12], positive: ["a number above 0", real, Float::MIN..1e12],
      rise: ["a rise such as 0.25 or 25%", share, 0..1e12]
    }.freeze

    class << self
      # true or false, and nil for any other text.
      def flag(text) = DIGITS.fetch(word(text)) { |word| WORDS.keys.find { |value| WORDS[value].include?(word) } }

      # ":Production-Safe" is "production_safe".
      def word(text) = Format.utf8(text.to_s).strip.delete_prefix(":").downcase.tr("-", "_")

      # `type` is a key of NUMBERS, :cycles, :patterns, or the Symbols to choose from. Wrong text gives what the block
      # makes of the words for what was expected.
      def read(text, type, &)
        return cycles(text, &) if type == :cycles
        return patterns(text, &) if type == :patterns
        return type.find { _1.name == word(text) } || yield("one of #{type.join(", ")}") if type.is_a?(Array)

        expected, parser, range = NUMBERS.fetch(type)
        parser.call(text).then { |value| range.cover?(value) ? value : yield(expected) }
      end

      private

      def patterns(text)
        Format.utf8(text).scan(PATTERN).filter_map do |pattern, plain|
          Regexp.new(pattern || Regexp.escape(plain.strip)) if pattern || !plain.strip.empty?
        end
      rescue RegexpError => e
        yield "plain text or a /pattern/, and not a broken pattern (#{Format.plain(e.message)})"
      end

      def cycles(text)
        if word(text) == "auto"
          :auto
        else
          read(text, :count) { yield text.match?(/\A-?\d+\z/) ? _1 : "#{_1}, or auto" }
        end
      end
    end
  end
  private_constant :Typed
end
