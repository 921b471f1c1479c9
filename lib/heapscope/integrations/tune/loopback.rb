# frozen_string_literal: true

module HeapScope
  module Tune
    # A Rack app that passes each request to the server under trial, and notes what came back.
    class Loopback
      ADDRESS = "127.0.0.1"
      # A server that has no answer by then is stuck.
      TIMEOUT_SECONDS = 120

      # `digest` stands for the body and its type. `status` is nil if there was no answer, and `failure` then says why.
      Reply = Struct.new(:status, :bytes, :digest, :seconds, :failure, keyword_init: true) do
        def failed? = status.nil? || status >= 500
        def page? = status < 300
        def to_s = status ? "was answered with #{status}" : "got no answer (#{failure})"
      end

      # A visit that needs no Rack in this process.
      class Visit < Tasks::Visit
        private

        def blank_environment(body, given) = { "rack.input" => body, "rack.url_scheme" => @origin[/\w+/], **given }
      end

      def initialize(port)
        @port = port
        @replies = []
      end

      # Those since the last call.
      def take_replies = @replies.slice!(0..)

      def call(env)
        began = Clock.now
        response = http.start { _1.request(request(env)) }
        body = response.body || ""
        @replies << Reply.new(status: response.code.to_i, bytes: body.bytesize, seconds: Clock.now - began,
                              digest: [body.b, response["content-type"]].hash)
        [response.code, response.to_hash, [body]]
      rescue StandardError => e
        @replies << Reply.new(failure: e.class.name)
        raise
      end

      private

      # Each request has a connection of its own, so that any worker may take it. No proxy is asked.
      def http
        Net::HTTP.new(ADDRESS, @port, nil).tap do |http|
          http.max_retries = 0
          http.open_timeout = http.read_timeout = http.write_timeout = TIMEOUT_SECONDS
        end
      end

      # The scheme is claimed as a load balancer claims it.
      def request(env)
        verb, target, body = env.values_at("REQUEST_METHOD", "REQUEST_URI", "rack.input")
        headers = env.select { |key, _| key.start_with?("HTTP_") || key == "CONTENT_TYPE" }
                     .transform_keys { _1.delete_prefix("HTTP_").tr("_", "-") }
        headers = { "X-FORWARDED-PROTO" => env["rack.url_scheme"], **headers, "CONNECTION" => "close" }
        has_body = !body.empty? || %w[POST PUT PATCH].include?(verb)
        Net::HTTPGenericRequest.new(verb, has_body, verb != "HEAD", target, headers).tap { _1.body = body if has_body }
      end
    end
  end
end
