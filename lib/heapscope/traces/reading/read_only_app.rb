# frozen_string_literal: true

module HeapScope
  class Traces
    # A Rack app that answers GET and HEAD, and can be mounted as its class or as an instance. A subclass's `respond`
    # gives the status, the content type and the text.
    class ReadOnlyApp
      TEXT = "text/plain; charset=utf-8"
      # Rails adds the app's policy to a response that has none, and that would block a page's script. A page has the
      # rest of its own policy in its head.
      HEADERS = { "cache-control" => "no-store", "x-content-type-options" => "nosniff", "allow" => "GET, HEAD",
                  "content-security-policy" => "frame-ancestors 'self'" }.freeze
      private_constant :TEXT, :HEADERS

      def self.call(env) = Tracing.uncounted { new.call(env) }

      def call(env) = Tracing.uncounted { answer(env) }

      private

      def answer(env)
        verb = env["REQUEST_METHOD"]
        status, type, text = %w[GET HEAD].include?(verb) ? respond(env) : [405, TEXT, "Use GET.\n"]
        headers = { "content-type" => type, "content-length" => text.bytesize.to_s, **HEADERS }
        [status, headers, verb == "HEAD" ? [] : [text]]
      end
    end
    private_constant :ReadOnlyApp
  end
end
