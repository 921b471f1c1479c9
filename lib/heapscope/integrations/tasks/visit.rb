# frozen_string_literal: true

module HeapScope
  module Tasks
    # One visitor's requests to a Rack app in this process, with the cookies that the app sets on the way.
    class Visit
      NOT_IN_A_URL = %r{[^\w\-.~:/?@!$&'()*+,;=%\[\]]|%(?!\h\h)}n
      HEADERS = { "REMOTE_ADDR" => "127.0.0.1", "HTTP_ACCEPT" => "text/html,*/*;q=0.8",
                  "HTTP_USER_AGENT" => "heapscope/#{VERSION}", "SERVER_PROTOCOL" => "HTTP/1.1" }.freeze

      # For before the app boots, because it may then freeze Object. A Rakefile has chosen its gems by now.
      def self.load_libraries = App.rack? && Library.load("rack", "rack/mock", "time", "uri", "cgi/escape")

      # `origin` is like "https://example.com", and nothing connects to it. `headers` go with every request.
      # `cookies` is a Cookie header to start with, under those in `headers`.
      def initialize(app, origin:, headers:, cookies: nil)
        @app = app
        @origin = origin
        @headers = headers.except("HTTP_COOKIE")
        @jar = CookieJar.new(*cookies, *headers["HTTP_COOKIE"])
      end

      def cookie(name) = @jar[name]

      # Gives an Answer, even if the app raises. It has the body only if the content type matches `read`.
      def request(verb, target, headers: {}, body: "", read: nil)
        env = environment(verb, target, headers, body)
        path = env["PATH_INFO"].dup
        Answer.new(env, @origin).tap do |answer|
          answer.receive(read) { @app.call(env) }
          @jar.store(answer.header("set-cookie"), path)
        end
      end

      private

      def environment(verb, address, headers, body)
        target = address.b.sub(/#.*/m, "").gsub(NOT_IN_A_URL) { |byte| format("%%%02X", byte.ord) }
        route, query = target.split("?", 2)
        given = { **HEADERS, "HTTP_HOST" => @origin.split("//").last, **headers, **@headers,
                             "HTTP_COOKIE" => @jar.header(route), "CONTENT_LENGTH" => body.bytesize.to_s }.compact
        blank_environment(body.b, given.transform_values(&:dup))
          .merge!("REQUEST_METHOD" => verb.dup, "PATH_INFO" => route, "QUERY_STRING" => query || +"",
                  "REQUEST_URI" => target)
      end

      # From Rack 3.1 a mock request has no input unless it is given one. A server's always has.
      def blank_environment(body, given) = ::Rack::MockRequest.env_for("#{@origin}/", { input: body, **given })
    end
  end
end
