# frozen_string_literal: true

module HeapScope
  # Turns numbers and names into text for people.
  module Format
    BARS = %w[▁ ▂ ▃ ▄ ▅ ▆ ▇ █].freeze
    SPARKLINE_WIDTH = 24
    # How many of an endpoint's lines are listed.
    LINES = 8
    # Control characters, line separators, and the marks that reorder the text around them.
    UNSAFE = /[\p{Cc}\u061C\u200E\u200F\u2028-\u202E\u2066-\u2069]/

    class << self
      # "512 B", "8.4 KB", "739 KB". A KB is 1,024 bytes.
      def bytes(number, signed: false) = "#{sign(number, signed)}#{Native.bytes_text(number.abs.to_f)}"

      # "1,234", and "0.5" for a small fraction.
      def count(number, signed: false) = "#{sign(number, signed)}#{Native.count_text(number.abs.to_f)}"

      # "1 leak", "2 leaks".
      def plural(number, noun, nouns = "#{noun}s") = "#{count(number)} #{number == 1 ? noun : nouns}"

      def percent(part, whole)
        share = whole.zero? ? 0 : 100.0 * part / whole
        share.positive? && share < 0.5 ? "<1%" : "#{share.round}%"
      end

      # One bar for each value, from the lowest to the highest. A long series is thinned evenly.
      def sparkline(series)
        low, high = series.minmax
        thin(series).map { |value| BARS[high == low ? 0 : ((value - low) * (BARS.size - 1)).fdiv(high - low).round] }
                    .join
      end

      # Lines of at most `width` characters. A longer word has a line to itself.
      def wrap(text, width) = plain(text).scan(/\S.{0,#{width - 1}}(?= |\z)|\S+/)

      # "String 78%, Hash 11%" for the first of `parts`, which are names with their amounts.
      def shares(parts, whole, limit = 3)
        parts.first(limit).map { "#{plain(_1)} #{percent(_2, whole)}".delete_suffix(" 100%") }.join(", ")
      end

      # One line that a terminal shows and does not obey.
      def plain(text)
        utf8(text.to_s).gsub(UNSAFE) { |character| character.dump[1..-2] }
      end

      # Valid UTF-8. Stray bytes become "\xFF", so names that differ stay different.
      def utf8(text)
        copy = String.new(text)
        return copy.force_encoding(Encoding::UTF_8) if copy.ascii_only?

        transcode(copy).scrub { |bytes| bytes.each_byte.map { |byte| format("\\x%02X", byte) }.join }
      end

      def module_name(mod) = Module.instance_method(:name).bind_call(mod) || "(anonymous)"

      # Stands for an object without showing its value or running its code.
      def opaque(object) = "#<#{utf8(module_name(Kernel.instance_method(:class).bind_call(object)))}>"

      private

      def sign(number, signed)
        return "-" if number.negative?

        signed && number.positive? ? "+" : ""
      end

      def thin(series)
        return series if series.size <= SPARKLINE_WIDTH

        Array.new(SPARKLINE_WIDTH) { |index| series[index * (series.size - 1) / (SPARKLINE_WIDTH - 1)] }
      end

      def transcode(text)
        text.encode(Encoding::UTF_8)
      rescue EncodingError
        text.force_encoding(Encoding::UTF_8)
      end
    end
  end
  private_constant :Format
end
