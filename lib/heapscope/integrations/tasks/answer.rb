# frozen_string_literal: true

require_relative "../../traces/server/route"

module HeapScope
  module Tasks
    # What the app did with one request, and how to say so without any of the request's or the app's data.
    class Answer
      NOT_MODIFIED = 304

      # `status` is nil if the app raised.
      attr_reader :status, :text

      def initialize(env, origin)
        @env = env
        @origin = origin
        @route = Tracing::Route.new(env)
        @headers = {}
        @text = "".b
        @status = @error = nil
      end

      # The block calls the app. The body is kept if its content type matches `read`.
      def receive(read)
        status, @headers, body = yield
        drain(body, read&.match?(header("content-type").join))
        @status = status.to_i
      rescue StandardError, ScriptError => e
        @error = e
      end

      # Each value of a response header. Rack 2 puts line breaks between them, and Rack 3 gives an Array.
      def header(name)
        values = []
        @headers&.each { |key, value| values.concat(Array(value)) if name.casecmp?(key.to_s) }
        values.flat_map { |value| value.to_s.b.split("\n") }
      end

      def location = header("location").first
      def redirect? = (300..399).cover?(status) && status != NOT_MODIFIED
      def error? = status.nil? || status >= 400

      # The name that the app's own code has for what it ran, or nil.
      # For a 404, Route guesses nothing from the path, where any part may be a user's name.
      def endpoint
        name = Tracing::Route.action_in(@env) || @route.name(@env, [404])
        name unless name == Tracing::Route::NONE
      end

      # The parts of the request's path, with a star for each value.
      def parts = @route.parts(@env)

      def to_s = status ? "answered #{status}#{cause}" : "raised #{ErrorLine.place(@error)}"

      private

      # As a server does. Rails ends a request, and frees what it kept for it, when the body is closed.
      def drain(body, keep)
        return body.call(StringIO.new(@text)) unless body.respond_to?(:each)

        body.each { |chunk| @text << chunk.b if keep }
      ensure
        body.close if body.respond_to?(:close)
      end

      def cause
        error = @env["action_dispatch.exception"] || @env["sinatra.error"]
        return " (#{status < 500 ? error.class : ErrorLine.place(error)})" if error

        " (as #{@origin}; HOST= sets another host)" if status == 403
      end
    end
  end
end
