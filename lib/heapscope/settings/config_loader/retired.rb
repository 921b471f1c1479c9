# frozen_string_literal: true

module HeapScope
  module ConfigLoader
    # The settings that an older config file may name. They never had an effect, so the file loads with a warning.
    module Retired
      NAMES = %w[object_sample_rate include_runtime_objects warmup_done].freeze

      def self.warn(file, name)
        HeapScope.config.log(:warn, "#{file}: ignored #{name}, which is no longer a setting. Remove it.")
      end

      # Gives the config a writer for each, while the block runs a Ruby file. That file may load another.
      def self.tolerated(file, config = HeapScope.config)
        names = NAMES.reject { |name| config.respond_to?("#{name}=") }
        names.each { |name| config.define_singleton_method("#{name}=") { |_value| Retired.warn(file, name) } }
        yield
      ensure
        names&.each { |name| config.singleton_class.remove_method("#{name}=") }
      end
    end
    private_constant :Retired
  end
end
