# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # A URL, whole or relative, in its parts. URI refuses characters that browsers send, and quotes them in its error.
      class Address
        PARTS = %r{\A(?:([a-z][a-z\d+.-]*):)?(?://(?:[^/?#]*@)?([^/?#]*))?([^?#]*)(\?[^#]*)?}i
        DEFAULT_PORT = /:(?:80|443)\z/

        # `query` has its question mark, or is empty.
        attr_reader :scheme, :host, :path, :query

        # The bytes that a part of a URL stands for. A plus sign stays, and so does a stray percent sign.
        def self.unescape(text) = CGI.unescape(text.b.gsub("+", "%2B"), Encoding::BINARY)

        # `base` is the path that a relative URL starts from.
        def initialize(url, base = "/")
          scheme, host, path, query = PARTS.match(url.b).captures
          @scheme = scheme&.downcase
          @host = host&.downcase&.sub(DEFAULT_PORT, "")
          @path = resolve(path, host ? "/" : base)
          @query = query.to_s
        end

        def target = path + query
        def http? = %w[http https].include?(scheme) && !host.nil?

        private

        def resolve(path, base)
          return path if path.start_with?("/")

          path.empty? ? base : base[%r{.*/}m] + path.delete_prefix("./")
        end
      end
    end
  end
end
