# frozen_string_literal: true

require_relative "base"
require_relative "integrations/spot_check"
require_relative "traces/server/route"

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
        @check.run(->(response) { metadata(route, env, response) }) { @app.call(env) }
      end
    end

    # Any value in a URL may be a secret. The action that renders an error page is not the request's.
    def metadata(route, env, response)
      endpoint = (Tracing::Route.action_in(env) unless env["action_dispatch.exception"]) || route&.name(env, response)
      parts = route ? route.parts(env) : []
      parts.fill("*") if endpoint == Tracing::Route::NONE
      { kind: "rack_request", endpoint: Format.utf8(endpoint.to_s), path: Format.utf8("/#{parts.join("/")}"),
        method: Format.utf8(env["REQUEST_METHOD"].to_s) }
    end
  end
end
