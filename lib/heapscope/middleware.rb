# frozen_string_literal: true

require_relative "base"
require_relative "integrations/spot_check"
require_relative "traces/tracing/route"

module HeapScope
  # Rack middleware that measures a share of the requests. A measurement covers the app's `call`, and not the
  # streaming of the body, so the response goes back untouched.
  class Middleware
    def initialize(app, sample_rate: 0.01, force_gc: false, mode: :lightweight, on_report: nil)
      @app = app
      @check = SpotCheck.new(sample_rate:, force_gc:, mode:, on_report:)
    end

    def call(env) = @check.due? ? measured_call(env) : @app.call(env)

    private

    def measured_call(env)
      Tracing.uncounted do
        route = Guard.run("Naming an endpoint") { Tracing::Route.new(env) }
        @check.run(-> { metadata(env) }, ->(response) { endpoint(route, env, response) }) { @app.call(env) }
      end
    end

    # For the log, which must not have the path. The action that renders an error page is not the request's.
    def endpoint(route, env, response)
      (Tracing::Route.action_in(env) unless env["action_dispatch.exception"]) || route&.name(env, response)
    end

    def metadata(env)
      { kind: "rack_request", path: Format.utf8(env["PATH_INFO"].to_s),
        method: Format.utf8(env["REQUEST_METHOD"].to_s) }
    end
  end
end
