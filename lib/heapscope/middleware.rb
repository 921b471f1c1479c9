# frozen_string_literal: true

require_relative "base"
require_relative "integrations/spot_check"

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

    def measured_call(env) = Tracing.uncounted { @check.run(-> { metadata(env) }) { @app.call(env) } }

    def metadata(env)
      { kind: "rack_request", path: Format.utf8(env["PATH_INFO"].to_s),
        method: Format.utf8(env["REQUEST_METHOD"].to_s) }
    end
  end
end
