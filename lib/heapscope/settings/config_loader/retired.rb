# frozen_string_literal: true

module HeapScope
  module ConfigLoader
    # The settings that an older config file may name. They never had an effect, so the file loads with a warning.
    # A Ruby file sets them through these writers.
    module Retired
      NAMES = %w[object_sample_rate include_runtime_objects warmup_done].freeze

      def self.warn(place, name)
        HeapScope.config.log(:warn, "#{place}: ignored #{name}, which is no longer a setting. Remove it.")
      end

      NAMES.each do |name|
        define_method(:"#{name}=") do |_value|
          line = caller_locations(1, 1).first
          Retired.warn("#{Format.utf8(line.path)}:#{line.lineno}", name)
        end
      end
    end
    private_constant :Retired
  end
end
