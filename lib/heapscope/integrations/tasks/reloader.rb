# frozen_string_literal: true

module HeapScope
  module Tasks
    # Reloads the booted app's code, as its server does when a file has changed.
    module Reloader
      RAILS_OFF = "RELOAD=1 needs code reloading, which is off in the %s environment; try RAILS_ENV=development"
      NO_LOADER = "RELOAD=1 needs a Rails app, or a Zeitwerk loader with reloading enabled, and this app has neither"

      class << self
        def check
          raise BadInput, format(RAILS_OFF, ::Rails.env) if rails&.config&.cache_classes
          return if rails

          App.rack if App.rack?
          raise BadInput, NO_LOADER if loaders.empty?
        end

        def reload = Tasks.guard("reloading the code") { rails ? reload_rails : loaders.each(&:reload) }
        def load_all = Tasks.guard("loading the code") { rails ? load_rails : loaders.each(&:eager_load) }

        private

        def rails = App.rails
        def load_rails = rails.executor.wrap { rails.eager_load! }

        def loaders
          defined?(::Zeitwerk::Loader) ? ObjectSpace.each_object(::Zeitwerk::Loader).select(&:reloading_enabled?) : []
        end

        # The console's `reload!` runs the `to_prepare` blocks twice, which a server does not and some apps cannot bear.
        def reload_rails
          rails.executor.wrap do
            reloader = rails.reloader.new
            reloader.run!
          ensure
            reloader&.complete!
          end
        end
      end
    end
  end
end
