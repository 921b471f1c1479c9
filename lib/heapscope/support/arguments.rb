# frozen_string_literal: true

module HeapScope
  # Checks what callers pass. Each check returns the value to use, or raises an ArgumentError that names the argument.
  module Arguments
    SHOWN_CHARACTERS = 40

    class << self
      def integer!(name, value, min: nil, max: nil)
        return value if (value in Integer) && (min..max).cover?(value)

        reject!(name, "an Integer#{bounds(min, max)}", value)
      end

      # Rails programs write `30.seconds`, which is no Numeric.
      def number!(name, value, min: nil, max: nil)
        value = value.value if duration?(value)
        return value if (value in Numeric) && value.real? && value.finite? && (min..max).cover?(value)

        reject!(name, "a number#{bounds(min, max)}", value)
      end

      # Such a String is truthy, so it would switch on what its writer meant to switch off.
      def boolean!(name, value)
        reject!(name, "true or false", value) if (value in String) && Typed::WORDS[false].include?(value.b.downcase)
        value ? true : false
      end

      # The Symbol among `choices` that a Symbol or String spells.
      def choice!(name, value, choices)
        found = choices.find { |choice| choice.name == value.to_s } if value in Symbol | String
        found || reject!(name, "one of #{choices.map(&:inspect).join(", ")}", value)
      end

      def cycles!(value)
        return :auto if value in :auto | "auto"

        (value in Symbol) ? reject!(:cycles, "an Integer or :auto", value) : integer!(:cycles, value, min: 1)
      end

      def hash!(name, value) = instance!(name, value, Hash)

      # The caller's `kind` replaces ours, whichever way its key is written.
      def metadata!(value) = hash!(:metadata, value).to_h.transform_keys { |key| key == "kind" ? :kind : key }

      def instance!(name, value, type)
        return value if value in ^type

        reject!(name, "#{type.name.match?(/\A[AEIOU]/) ? "an" : "a"} #{type.name}", value)
      end

      def list!(name, value, type)
        instance!(name, value, Array).each_with_index { |item, index| instance!("#{name}[#{index}]", item, type) }
      end

      def block!(block, method_name)
        block || raise(ArgumentError, "#{method_name} needs a block")
      end

      # A FilePath, from a String or a Pathname.
      def path!(name, value)
        path = FilePath.of(value)
        path.empty? ? reject!(name, "a file's path", value) : path
      rescue TypeError
        reject!(name, "a file's path", value)
      end

      # The name that a snapshot counts a class under, without calling the class's own `name`.
      def class_name!(name, value)
        case value
        when Module then Format.module_name(value)
        when String, Symbol then value.to_s.delete_prefix("::")
        else reject!(name, "a class or its name", value)
        end
      end

      def reject!(name, expected, value)
        raise ArgumentError, "#{name} must be #{expected}, got #{describe(value)}"
      end

      private

      def duration?(value) = defined?(::ActiveSupport::Duration) && (value in ::ActiveSupport::Duration)

      def describe(value)
        case value
        when nil, true, false, Integer, Float, Symbol then value.inspect
        when String then value[0, SHOWN_CHARACTERS].inspect
        else Format.opaque(value)
        end
      end

      def bounds(min, max)
        return " from #{min} to #{max}" if min && max
        return " of at least #{min}" if min

        max ? " of at most #{max}" : ""
      end
    end
  end
  private_constant :Arguments
end
