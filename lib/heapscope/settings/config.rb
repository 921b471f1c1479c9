# frozen_string_literal: true

require_relative "config/settings"

module HeapScope
  # The gem's settings. A wrong value raises ConfigurationError when it is assigned, and leaves the old one in place.
  class Config
    LOG_LEVELS = %i[debug info warn error fatal].freeze
    REDACTED = "[REDACTED]"
    private_constant :LOG_LEVELS, :REDACTED

    SETTINGS.each_value do |setting|
      attr_reader setting.name

      define_method(:"#{setting.name}=") { |value| assign(setting, value) }
    end

    def initialize
      SETTINGS.each_value { |setting| assign(setting, setting.default) }
    end

    def production_safe? = mode == :production_safe
    def development? = mode == :development

    # Whether findings about this class, or this holder path, are left out.
    def ignore_class?(name)
      return false if name.nil?

      name = Arguments.class_name!(:name, name)
      ignored_classes.any? { |klass| Arguments.class_name!("each of ignored_classes", klass) == name } ||
        Noise.noisy?(name, patterns: ignore_patterns) || (apply_noise_defaults && Noise.noisy?(name))
    end

    # The text that may be recorded for an object. The object is not touched unless `inspect_values` is on.
    def redact(object)
      return REDACTED unless inspect_values

      redactor ? redactor.call(object) : object.inspect
    end

    def log(level, message)
      level = Arguments.choice!(:level, level, LOG_LEVELS)
      line = "[heapscope] #{Format.plain(message)}"
      if logger
        logger.public_send(level, line)
      elsif shown?(level)
        $stderr.write("#{line}\n")
      end
      nil
    end

    private

    def initialize_copy(other)
      super
      @ignore_patterns = other.ignore_patterns.dup
      @ignored_classes = other.ignored_classes.dup
    end

    def assign(setting, value)
      instance_variable_set(:"@#{setting.name}", Values.public_send(setting.type, setting.name, value))
    rescue ArgumentError => e
      raise ConfigurationError, e.message
    end

    def shown?(level)
      case level
      when :debug then debug && !quiet
      when :info then (verbose || debug) && !quiet
      when :warn then !quiet
      else true
      end
    end
  end
end
