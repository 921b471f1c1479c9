# frozen_string_literal: true

require_relative "jobs"
require_relative "route"

module HeapScope
  # Notes a Rails app's requests and jobs, and Sidekiq's jobs, without tracing them. The recorder then knows what is in
  # flight, and a sampled object knows its source. `Tracing.request` notes each trace by itself.
  module Flights
    # It extends the application, because its middleware cannot change once it has booted.
    module Request
      def call(env)
        route = Guard.run("Naming an endpoint") { Tracing::Route.new(env) }
        Native::Flight.run(Tracing::Route::UNROUTED, false) do
          response = super
        ensure
          Flights.name_as { route&.name(env, response) }
        end
      end
    end

    # Names a request as its action begins. The action that renders an error page does not.
    module Action
      private

      def process_action(...)
        Flights.name_as { "#{self.class.name}##{action_name}" unless request&.env&.[]("action_dispatch.exception") }
        super
      end
    end

    # For Active Job.
    module Job
      def perform_now = Native::Flight.run(Tracing::Jobs.name_of(self), true) { super }
    end

    # Sidekiq server middleware.
    class SidekiqMiddleware
      def call(_worker, job, _queue, &) = Native::Flight.run(Tracing::Jobs.name_in(job), true, &)
    end

    class << self
      # Hooks into the frameworks that are loaded, each only once. The hooks stay. It may be called while requests are
      # served, so it subscribes to no event.
      def follow
        Guard.run("Following requests and jobs") do
          follow_rails if rails_app&.then { !_1.is_a?(Request) }
          follow_sidekiq if defined?(::Sidekiq.configure_server) && !@in_sidekiq
        end
      end

      # The block is called only if the running flight still needs a name, and may give nil.
      def name_as(&)
        name = Tracing.uncounted { Guard.run("Naming an endpoint", &) } if Native::Flight.unnamed?
        Native::Flight.rename(name) if name
      end

      private

      # Asking Rails would make the application, which another thread may still be defining.
      def rails_app
        return unless defined?(::Rails.application)

        Thread.current.is_a?(OwnThread) ? ::Rails.instance_variable_get(:@application) : ::Rails.application
      end

      def follow_sidekiq
        @in_sidekiq = true
        Tracing::Jobs.around_sidekiq(SidekiqMiddleware)
      end

      def follow_rails
        ::Rails.application.extend(Request)
        Tracing::Framework.wrap(:action_controller, :process_action, Action)
        Tracing::Jobs.around_active_job(Job)
      end
    end
  end
end
