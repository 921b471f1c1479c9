# frozen_string_literal: true

module HeapScope
  # Names whose growth says nothing about the application.
  module Noise
    DEFAULTS = Native.tool_patterns.map { |source| Regexp.new(source).freeze }.freeze
    TOOLING = [/^Gem::/, /^Bundler::/, /^RSpec::/, /^Minitest::/, /^IRB::/, /^Pry::/, /^Listen::/, /^Spring::/].freeze
    private_constant :DEFAULTS, :TOOLING

    class << self
      # The VM, the code loaders and this gem: ignored while `apply_noise_defaults` is on.
      def default_patterns = DEFAULTS.dup

      # The defaults and development tools: worth offering to a user, but never ignored unasked.
      def suggestion_patterns = DEFAULTS + TOOLING

      def noisy?(name, patterns: DEFAULTS)
        text = Format.utf8(name.to_s)
        patterns.any? { |pattern| text.match?(pattern) }
      end

      # Adds the default patterns to the config's own.
      def apply_defaults!(config = HeapScope.config)
        config.ignore_patterns |= DEFAULTS
        config
      end
    end
  end
end
