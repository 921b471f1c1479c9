# frozen_string_literal: true

require_relative "jobs"
require_relative "route"
require_relative "streamed_body"

module HeapScope
  class Traces
    # Rack middleware that makes each request a trace. It covers the app's `call`, and the reading of a streamed body.
    class Middleware
      # `name` is called with the env once the app has answered. It gives the endpoint, or nil for the usual name.
      def initialize(app, name: nil)
        Arguments.reject!(:name, "callable, such as a lambda", name) unless name.nil? || name.respond_to?(:call)
        @app = app
        @name = name
        Native::Request.prepare
      end

      def call(env)
        return pass(env) if Native::Request.open?

        route = env[Tracing::Route::KEY] = Tracing::Route.new(env)
        name = route.provisional_name(env)
        Native::Flight.run(name, false) { trace(route, env, name == Tracing::Route::UNROUTED ? route.path : name) }
      end

      private

      def trace(route, env, outline)
        Tracing.request(Tracing::Route::NONE, route.path, outline) do
          response = @app.call(env)
          Tracing::StreamedBody.around(response, env)
        ensure
          Tracing.uncounted { finish(route, env, response) }
        end
      end

      # Inside another trace, the request is counted already.
      def pass(env)
        @app.call(env)
      ensure
        Tracing.uncounted { choose(env[Tracing::Route::KEY], env) }
      end

      def finish(route, env, response)
        choose(route, env)
        name = Guard.run("Naming an endpoint") { route.name(env, response) } or return
        Native::Request.rename(name)
        Native::Flight.rename(name)
      end

      def choose(route, env)
        Guard.run("The name: of Traces::Middleware") { route.chosen ||= @name.call(env)&.to_s } if @name && route
      end
    end

    # Sidekiq server middleware that makes each job a trace, named for its class.
    class SidekiqMiddleware
      def call(_worker, job, _queue, &) = Tracing.request(Tracing::Jobs.name_in(job), &)
    end
  end
end
