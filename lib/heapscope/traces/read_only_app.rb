# frozen_string_literal: true

module HeapScope
  class Traces
    # A Rack app that answers GET and HEAD, and can be mounted as its class or as an instance. A subclass's `respond`
    # gives the status, the content type and the text.
    class ReadOnlyApp
      TEXT = "text/plain; charset=utf-8"
      private_constant :TEXT

      def self.call(env) = new.call(env)

      def call(env)
        verb = env["REQUEST_METHOD"]
        status, type, text = %w[GET HEAD].include?(verb) ? respond(env) : [405, TEXT, "Use GET.\n"]
        headers = { "content-type" => type, "content-length" => text.bytesize.to_s, "cache-control" => "no-store",
                    "x-content-type-options" => "nosniff", "allow" => "GET, HEAD" }
        [status, headers, verb == "HEAD" ? [] : [text]]
      end
    end
    private_constant :ReadOnlyApp
  end
end
