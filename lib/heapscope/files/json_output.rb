# frozen_string_literal: true

module HeapScope
  # JSON for a class that has `to_h`. It is valid whatever the Hash holds, and the same with or without ActiveSupport.
  module JsonOutput
    # Deeper data is cut off, which keeps every saved file within what JsonFile reads.
    MAX_DEPTH = 64

    def as_json(*) = JsonOutput.plain(to_h)

    def to_json(*) = JsonOutput.generate(to_h)

    class << self
      def generate(value) = NativeJson.pretty(plain(value))
      def save(path, value) = AtomicFile.write(path, "#{generate(value)}\n")

      # Only what JSON can hold. An object of any other class is named, since its value may be a secret.
      def plain(value, parents = [])
        case value
        when nil, true, false, Integer then value
        when Numeric then number(value)
        when Hash, Array then nested(value, parents)
        when JsonOutput then nested(value.to_h, parents)
        else text(value)
        end
      end

      private

      def number(value)
        value.to_f if value.real? && value.to_f.finite?
      end

      def text(value)
        case value
        when String then Format.utf8(value)
        when Symbol, Regexp, Numeric, nil, true, false then Format.utf8(value.to_s)
        when Time then Timestamp.dump(value)
        when Module then Format.utf8(Format.module_name(value))
        else defined?(::Pathname) && (value in ::Pathname) ? Format.utf8(value.to_s) : Format.opaque(value)
        end
      end

      def nested(value, parents)
        return "(circular)" if parents.any? { |parent| parent.equal?(value) }
        return "(too deep)" if parents.size >= MAX_DEPTH

        parents += [value]
        return value.map { |item| plain(item, parents) } if value in Array

        value.each_pair.to_h { |key, item| [text(key), plain(item, parents)] }
      end
    end
  end
  private_constant :JsonOutput
end
