# frozen_string_literal: true

module HeapScope
  module Tasks
    # Sends GET requests to a Rack app in this process. It keeps no response, and at most one note for each path.
    class Requests
      NOT_IN_A_URL = %r{[^\w\-.~:/?@!$&'()*+,;=%\[\]]|%(?!\h\h)}n
      HEADERS = { "REMOTE_ADDR" => "127.0.0.1", "HTTP_ACCEPT" => "text/html,*/*;q=0.8",
                  "HTTP_USER_AGENT" => "heapscope/#{VERSION}", "SERVER_PROTOCOL" => "HTTP/1.1" }.freeze

      # `origin` is like "https://example.com". Nothing connects to it.
      def initialize(app, paths, origin:)
        require "rack"
        require "rack/mock"
        @app = app
        @paths = paths
        @origin = origin
        @errors = {}
        @redirects = {}
      end

      # Requests each path once.
      def call = @paths.each { |path| get(path) }

      # A sentence for each path that answered with an error or a redirect.
      def notes = @paths.uniq.filter_map { |path| @errors[path] || @redirects[path] }

      def failed? = @errors.any?

      private

      def get(path)
        env = environment(path)
        status, headers, body = @app.call(env)
        drain(body)
        note(path, status.to_i, headers, env)
      rescue StandardError, ScriptError => e
        @errors[path] ||= "GET #{path} raised #{ErrorLine.place(e)}, so the page itself was not tested."
      end

      def environment(path)
        target = path.b.sub(/#.*/m, "").gsub(NOT_IN_A_URL) { |byte| format("%%%02X", byte.ord) }
        route, query = target.split("?", 2)
        # From Rack 3.1 a mock request has no input unless it is given one. A server's always has.
        ::Rack::MockRequest.env_for("#{@origin}/", { input: +"", **HEADERS.transform_values(&:dup) })
                           .merge!("PATH_INFO" => route, "QUERY_STRING" => query || +"", "REQUEST_URI" => target,
                                   "HTTP_HOST" => @origin.split("//").last)
      end

      # As a server does. Rails ends a request, and frees what it kept for it, when the body is closed.
      def drain(body)
        body.respond_to?(:each) ? body.each(&:itself) : body.call(StringIO.new)
      ensure
        body.close if body.respond_to?(:close)
      end

      def note(path, status, headers, env)
        if status >= 400
          @errors[path] ||= "GET #{path} answered #{status}#{cause(status, env)}, so the page itself was not tested."
        elsif status >= 300
          @redirects[path] ||= "GET #{path} answered #{status}, a redirect#{destination(headers)}, not followed."
        end
      end

      def cause(status, env)
        error = env["action_dispatch.exception"] || env["sinatra.error"]
        return " (#{status < 500 ? error.class : ErrorLine.place(error)})" if error

        " (as #{@origin}; HOST= sets another host)" if status == 403
      end

      # Without its query, which may hold a token.
      def destination(headers)
        location = headers["location"] || headers["Location"]
        " to #{Format.utf8(location.to_s)[/[^?#]*/]}" if location
      end
    end
  end
end
