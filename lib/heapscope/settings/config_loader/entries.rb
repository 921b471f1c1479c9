# frozen_string_literal: true

module HeapScope
  module ConfigLoader
    # Finds the settings in a config file's data, however people nest and spell them.
    class Entries
      ALIASES = { "retention.min_cycles" => :min_retention_cycles }.freeze
      NUMBER = /\A\d+(_\d+)*(\.\d+)?(e[-+]?\d+)?\z/i
      # The form in which reports suggest a pattern.
      PATTERN_LITERAL = %r{\A/(.+)/(i?)\z}m
      SHOWN_CHARACTERS = 60

      def self.unknown(key)
        key = key[0, SHOWN_CHARACTERS]
        known = [*SETTINGS.keys.map(&:name), *ALIASES.keys, "heapscope"]
        meant = Spelling.likely(key, known) || known.find { |name| name.end_with?("_#{key}", ".#{key}") }
        advice = meant ? "did you mean #{meant}?" : "`heapscope doctor` lists the settings"
        "unknown setting #{key.inspect}; #{advice}"
      end

      def initialize(data)
        @data = data
      end

      # Each setting's value. A setting that is left blank is left as it is, unless nil is one of its values.
      def to_h
        current.each_with_object({}) do |(key, value), found|
          setting = SETTINGS[ALIASES[key] || key.to_sym] || raise(ConfigurationError, Entries.unknown(key))
          raise ConfigurationError, "#{setting.name} is set twice" if found.key?(setting.name)

          found[setting.name] = convert(setting, value) unless value.nil? && !setting.default.nil?
        end
      end

      def retired = pairs.map(&:first) & Retired::NAMES

      private

      def current = pairs.reject { |key, _| Retired::NAMES.include?(key) }

      def pairs
        ours(section(@data, "the file")).flat_map do |key, value|
          key == "retention" ? section(value, key).map { |inner, item| ["#{key}.#{inner}", item] } : [[key, value]]
        end
      end

      # Beside a `heapscope:` key, other sections belong to other tools, or hold anchors.
      def ours(top)
        return top unless top.key?("heapscope")

        beside = top.select { |key, value| key == "retention" || (key != "heapscope" && !value.is_a?(Hash)) }
        [*beside, *section(top["heapscope"], "heapscope")]
      end

      def section(value, name)
        raise ConfigurationError, "#{name} must hold settings, as in `mode: standard`" unless value in Hash | nil

        value.to_h.transform_keys { |key| Format.utf8(key.to_s) }
      end

      def convert(setting, value)
        case setting.type
        when :flag then flag(setting.name, value)
        when :mode then mode(value)
        when :patterns then list(value).map { |item| pattern(item) }
        when :class_names then list(value).map { |item| class_name(item) }
        else number(value)
        end
      end

      def list(value) = value.is_a?(Array) ? value.compact : [value]

      def mode(value) = (value in String | Symbol) ? Typed.word(value) : value

      # YAML reads `::Order` as the Symbol :":Order".
      def class_name(value) = value.is_a?(Symbol) ? value.name.delete_prefix(":") : value

      def flag(name, value)
        Typed.flag(value).tap { |flag| raise ConfigurationError, "#{name} must be true or false" if flag.nil? }
      end

      def number(value)
        return if value == "nil"

        value = Float(value) if value.is_a?(String) && value.match?(NUMBER)
        value.is_a?(Float) && value.finite? && (value % 1).zero? ? value.to_i : value
      end

      def pattern(value)
        source, flags = PATTERN_LITERAL.match(value)&.captures if value.is_a?(String)
        return value unless source

        flags.empty? ? source : "(?i)#{source}"
      end
    end
    private_constant :Entries
  end
end
