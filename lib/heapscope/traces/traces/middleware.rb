# frozen_string_literal: true

require_relative "../tracing/route"

module HeapScope
  class Traces
    # Rack middleware that makes each request a trace. It covers the app's `call`, and not the streaming of the body,
    # so the response goes back untouched.
    class Middleware
      # `name` is called with the env once the app has answered. It gives the endpoint, or nil for the usual name.
      def initialize(app, name: nil)
        Arguments.reject!(:name, "callable, such as a lambda", name) unless name.nil? || name.respond_to?(:call)
        @app = app
        @name = name
      end

      def call(env)
        return pass(env) if Native::Request.open?

        route = env[Tracing::Route::KEY] = Tracing::Route.new(env)
        Tracing.request(Tracing::Route::NONE, route.path) do
          response = @app.call(env)
        ensure
          Tracing.uncounted { finish(route, env, response) }
        end
      end

      private

      # Inside another trace, the request is counted already.
      def pass(env)
        @app.call(env)
      ensure
        Tracing.uncounted { choose(env[Tracing::Route::KEY], env) }
      end

      def finish(route, env, response)
        choose(route, env)
        Guard.run("Naming an endpoint") { Native::Request.rename(route.name(env, response)) }
      end

      def choose(route, env)
        Guard.run("The name: of Traces::Middleware") { route.chosen ||= @name.call(env)&.to_s } if @name && route
      end
    end

    # Sidekiq server middleware that makes each job a trace, named for its class.
    class SidekiqMiddleware
      # Active Job runs every job through one worker class, and names the real one in "wrapped".
      def call(_worker, job, _queue, &)
        Tracing.request(Tracing.uncounted { (job["wrapped"] || job["class"]).to_s }, &)
      end
    end
  end
end
