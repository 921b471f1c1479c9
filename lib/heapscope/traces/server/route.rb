# frozen_string_literal: true

module HeapScope
  module Tracing
    # Finds a Rack request's endpoint. It travels in the env, so that it outlasts a copy or an error page's changes.
    class Route
      KEY = "heapscope.route"
      NONE = "(no route)"
      UNROUTED = "(not yet routed)"
      METHODS = %w[GET HEAD POST PUT PATCH DELETE OPTIONS].freeze
      UNROUTED_STATUSES = [404, 405].freeze
      # Any part of a path may be a user's name, so only these and the first word after them are kept.
      PREFIX = /\A(?:api|admin|v\d{1,2})\z/
      WORD = /\A[a-z][a-z_-]{0,23}\z/
      FORMAT = /\.(?:html|json|xml|csv|atom|rss|js|txt|pdf)\z/
      MAX_PARTS = 5
      # Where Rails' router and Hanami's leave what they read from the path.
      PARAMETERS = %w[action_dispatch.request.path_parameters router.params].freeze

      attr_reader :path
      # The name from the app's own callable, and that of the first controller action to run.
      attr_accessor :chosen, :action

      # The controller action that answered last, or nil.
      def self.action_in(env)
        controller = env["action_controller.instance"]
        "#{controller.class}##{controller.action_name}" if controller&.action_name
      end

      def initialize(env)
        @method = METHODS.include?(env["REQUEST_METHOD"]) ? env["REQUEST_METHOD"] : "OTHER"
        @path = env["PATH_INFO"].to_s.dup
        @mounted_at = env["SCRIPT_NAME"].to_s.bytesize
        @chosen = @action = nil
      end

      # Its name until it is routed. Rails will soon give a better one.
      def provisional_name(env) = env.key?("action_dispatch.routes") ? UNROUTED : guessed(env, nil)

      # `response` is nil if the app raised.
      def name(env, response)
        chosen || action || env["sinatra.route"] || declared(env) || guessed(env, status_of(response))
      end

      # The path's parts, with a star for each that may be a value. Call it once the app has answered.
      def parts(env)
        own = env["sinatra.route"] || declared(env)
        words = own.to_s.b.scan(/[\w.-]+/) if own && !env["action_dispatch.exception"]
        pieces.zip(outline(env, pieces)).map { |part, outlined| literal?(part, words, env) ? part : outlined }
      end

      private

      def pieces = @path.b.scan(%r{[^/]+})

      # A router that found a route has read every part that is not the route's own as a parameter.
      def literal?(part, words, env)
        word = part.sub(FORMAT, "")
        routed = words ? words.intersect?([word, part]) : Route.action_in(env) && !env["action_dispatch.exception"]
        routed && (PREFIX.match?(word) || WORD.match?(word)) && !parameter?(word, env) && !tenant?(word, env)
      end

      def status_of(response) = (response.first.to_i if response in [Integer | String, *])

      # An error page has a route of its own, which is not the request's.
      def declared(env)
        grape = env["grape.routing_args"]&.[](:route_info)
        pattern = grape.origin if grape.respond_to?(:origin)
        pattern ||= rails_pattern(env) unless env["action_dispatch.exception"]
        "#{@method} #{pattern.to_s.delete_suffix("(.:format)")}" if pattern
      end

      # Rails 7.1 to 8.0 leave the pattern in the env. Later ones leave the route, and spell its pattern on demand.
      def rails_pattern(env) = env["action_dispatch.route_uri_pattern"] || env["action_dispatch.route"]&.path&.spec

      # Without an action, Rails succeeds only for files and mounted apps. It may refuse or redirect any path at all.
      def guessed(env, status)
        refused = env.key?("action_dispatch.routes") && !(status && (status < 300 || status == 304))
        refused || UNROUTED_STATUSES.include?(status) ? NONE : "#{@method} /#{outline(env).join("/")}"
      end

      def outline(env, parts = pieces.first(MAX_PARTS))
        kept = parts.take_while { |part| PREFIX.match?(part) }.size
        kept += 1 if WORD.match?(parts[kept]) && !parameter?(parts[kept], env) && !tenant?(parts[kept], env)
        parts.fill("*", kept)
      end

      # A parameter may be a piece of a part, or several parts.
      def parameter?(word, env)
        values = env.values_at(*PARAMETERS).grep(Hash).flat_map { _1.except(:controller, :action).values }
        values.grep(String).map(&:b).any? { |value| !value.empty? && (word.include?(value) || value.include?(word)) }
      end

      # Middleware for tenants moves the name to SCRIPT_NAME. So does Rails with a mount's path, which it adds last.
      def tenant?(word, env)
        moved = env["SCRIPT_NAME"].to_s.b.byteslice(@mounted_at..).to_s.split("/")
        moved.pop if env.key?(PARAMETERS.first)
        moved.include?(word)
      end
    end
  end
end
