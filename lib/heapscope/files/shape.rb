# frozen_string_literal: true

module HeapScope
  # Checks parsed JSON against a description, and restores the Symbols and Times that JSON lost.
  #
  #   String, Symbol, Integer, Numeric, Time, :boolean   one such value
  #   Hash                   any Hash, left as it is
  #   :any                   anything; Hashes get Symbol keys
  #   [shape]                an Array of that shape
  #   { key: shape }         a record with Symbol keys; a field may be missing or null, and unknown ones are kept
  #   Required.new(shape)    a field that may not be missing
  #   Named.new(shape)       a Hash whose keys are names, and so stay Strings
  #   Choice.new(symbols)    one of these Symbols
  module Shape
    Required = Struct.new(:shape)
    Named = Struct.new(:shape)
    Choice = Struct.new(:symbols)

    # No count of objects or bytes reaches this, and the difference of two numbers below it fits the core's 64 bits.
    NUMBER_LIMIT = 2**62
    NOUNS = {
      Hash => "an object", Array => "a list", String => "text", Symbol => "text", Integer => "a whole number",
      Numeric => "a number", Time => "a time", boolean: "true or false", TrueClass => "true", FalseClass => "false"
    }.freeze

    class << self
      # `at` is the value's place in its document, for the error.
      def read(value, shape, at = nil)
        case shape
        when :any then symbolize(value)
        when Required then read(value, shape.shape, at)
        when Named then named(value, shape.shape, at)
        when Choice then choice(value, shape.symbols, at)
        when Array then list(value, shape.first, at)
        when Hash then record(value, shape, at)
        else scalar(value, shape, at)
        end
      end

      def fetch(hash, key) = hash.fetch(key) { hash[key.name] }

      def mismatch!(at, type, value)
        raise InvalidReportError, "#{at} is missing" if value.nil?

        raise InvalidReportError, "#{at} must be #{NOUNS.fetch(type)}, not #{noun(value, type)}"
      end

      private

      def noun(value, wanted)
        return "one with a decimal point" if wanted == Integer && value.is_a?(Float)

        NOUNS.find { |kind, _| kind.is_a?(Class) && value.is_a?(kind) }&.last || Format.opaque(value)
      end

      def record(value, fields, at)
        result = scalar(value, Hash, at || "the document").to_h.transform_keys { |key| symbol(key) }
        check_required(result, fields, at)
        result.each do |key, item|
          shape = fields.fetch(key, :any)
          result[key] = read(item, shape, join(at, key)) unless item.nil? || as_it_is?(item, shape)
        end
      end

      # Most values are such, and spelling out each one's place would take longer than all the rest.
      def as_it_is?(value, shape)
        case value
        when Integer then (Integer.equal?(shape) || Numeric.equal?(shape)) && in_range?(value)
        when String then String.equal?(shape)
        else false
        end
      end

      def check_required(record, fields, at)
        fields.each { |key, shape| mismatch!(join(at, key), shape, nil) if shape.is_a?(Required) && record[key].nil? }
      end

      def named(value, shape, at)
        scalar(value, Hash, at).to_h do |key, item|
          [key.to_s, as_it_is?(item, shape) ? item : read(item, shape, "#{at}[#{key.to_s.dump}]")]
        end
      end

      def list(value, shape, at)
        scalar(value, Array, at).map.with_index do |item, index|
          as_it_is?(item, shape) ? item : read(item, shape, "#{at}[#{index}]")
        end
      end

      def choice(value, symbols, at)
        Arguments.choice!(at, value, symbols)
      rescue ArgumentError => e
        raise InvalidReportError, e.message
      end

      def scalar(value, type, at)
        result = convert(value, type)
        mismatch!(at, type, value) unless type == :boolean ? (result in true | false) : result.is_a?(type)
        raise InvalidReportError, "#{at} is out of range" if result.is_a?(Numeric) && !in_range?(result)

        result
      end

      def in_range?(number) = number.abs < NUMBER_LIMIT

      def convert(value, type)
        return value.name if type == String && value.is_a?(Symbol)
        return value unless value.is_a?(String)
        return symbol(value) if type == Symbol

        (Timestamp.parse(Format.utf8(value)) if type == Time) || value
      end

      def symbolize(value)
        case value
        when Hash then value.to_h { |key, item| [symbol(key), symbolize(item)] }
        when Array then value.map { |item| symbolize(item) }
        else value
        end
      end

      def symbol(key)
        return key unless key.is_a?(String)

        (key.valid_encoding? ? key : key.scrub).to_sym
      end

      def join(at, key) = at ? "#{at}.#{key}" : key.to_s
    end
  end
  private_constant :Shape
end
