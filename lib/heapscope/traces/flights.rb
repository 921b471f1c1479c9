# frozen_string_literal: true

require_relative "tracing/jobs"
require_relative "tracing/route"
require_relative "tracing/span_names"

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
      def self.start(event, _id, payload)
        Flights.name_as do
          Tracing::SpanNames.action(event, payload) unless payload[:request]&.env&.[]("action_dispatch.exception")
        end
      end

      def self.finish(_event, _id, _payload) = nil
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
      # Hooks into the frameworks that are loaded, each only once. The hooks stay.
      def follow
        Guard.run("Following requests and jobs") do
          follow_rails if defined?(::Rails.application) && ::Rails.application && !::Rails.application.is_a?(Request)
          Tracing::Jobs.around_sidekiq(SidekiqMiddleware)
        end
      end

      # The block is called only if the running flight still needs a name, and may give nil.
      def name_as(&)
        name = Tracing.uncounted { Guard.run("Naming an endpoint", &) } if Native::Flight.unnamed?
        Native::Flight.rename(name) if name
      end

      private

      def follow_rails
        ::Rails.application.extend(Request)
        ::ActiveSupport::Notifications.subscribe("process_action.action_controller", Action)
        Tracing::Jobs.around_active_job(Job)
      end
    end
  end
end
