# frozen_string_literal: true

require_relative "middleware"

module HeapScope
  # Helpers for Rails apps. Inside HeapScope, the framework is `::Rails`.
  module Rails
    class << self
      # Adds Middleware to the app, from an initializer. False, with a warning, if there is no app.
      def install_middleware!(sample_rate: 0.01, **options)
        SpotCheck.new(sample_rate:, **options) # Rails builds the stack later, far from a wrong option's line.
        unless application
          HeapScope.config.log(:warn, "The middleware was not installed, because no Rails application is defined.")
          return false
        end

        application.config.middleware.use(Middleware, sample_rate:, **options)
        true
      rescue FrozenError # Rails freezes the stack as it builds it, which is before `to_prepare` and `after_initialize`.
        raise ConfigurationError, "Rails has already built its middleware; call install_middleware! in an initializer"
      end

      # A retention test of the block, which sends a request.
      def request_retention(label: "request", cycles: :auto, force_gc: true, &block)
        Arguments.block!(block, "request_retention")
        warn_if_autoloading!
        HeapScope.retention_test(cycles:, force_gc:, metadata: { label: label.to_s }, &block)
      end

      # Measures the block, which runs the action. `controller` and `action` label the report.
      def measure_action(controller:, action:, force_gc: true, &block)
        Arguments.block!(block, "measure_action")
        metadata = { controller: Arguments.class_name!(:controller, controller), action: action.to_s }
        HeapScope.measure(force_gc:, metadata:, &block)
      end

      # Model name => records in memory, most first. It runs a full GC first, unless the config is production_safe.
      def activerecord_population
        names = models.map { |model| Format.module_name(model) } - ["(anonymous)"]
        return {} if names.empty?

        rows = census.class_stats.slice(*names).values
        rows.sort_by { |row| [-row[:count], row[:name]] }.to_h { |row| row.values_at(:name, :count) }
      end

      # Warns, and gives true, if the app loads or reloads code as it runs.
      def warn_if_autoloading!
        settings = application&.config
        return false if settings.nil? || (settings.eager_load && settings.cache_classes)

        cause = settings.cache_classes ? "loads code on first use (config.eager_load is off)" : "reloads code"
        HeapScope.config.log(:warn,
                             "Rails #{cause}, which looks like growth. Warm up first, or use production settings.")
        true
      end

      private

      def application = (::Rails.application if defined?(::Rails) && ::Rails.respond_to?(:application))

      # Naming ActiveRecord::Base would load it.
      def models
        return [] if !defined?(::ActiveRecord) || ::ActiveRecord.autoload?(:Base)

        defined?(::ActiveRecord::Base) ? ::ActiveRecord::Base.descendants : []
      end

      def census
        config = HeapScope.config
        Sampler.open(mode: :lightweight, force_gc: !config.production_safe?, graph: false, config:) do |sampler|
          sampler.snapshot(sampler.sample)
        end
      end
    end
  end
end
