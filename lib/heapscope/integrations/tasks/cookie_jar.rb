# frozen_string_literal: true

module HeapScope
  module Tasks
    # The cookies of one visit to one host, so Domain and Secure do not matter. Values go back byte for byte.
    # Neither Rack nor the standard library reads a Set-Cookie header.
    class CookieJar
      # What Chromium keeps for one host. The oldest makes room.
      MAX_COOKIES = 180

      # Each of `headers` is the value of a Cookie header. A later cookie replaces an earlier one of its name.
      def initialize(*headers)
        @values = {}
        headers.flat_map { pairs(_1) }.each { |name, value| keep(name, "/", value) if value }
      end

      # The Cookie header for a path, or nil.
      def header(path)
        sent = @values.select { |(_, scope), _| "#{path}/".start_with?("#{scope.chomp("/")}/") }
        ordered = sent.sort_by.with_index { |((_, scope), _), index| [-scope.size, index] }
        ordered.map { |(name, _), value| "#{name}=#{value}" }.join("; ") if ordered.any?
      end

      def [](name) = @values.find { |(known, _), _| known == name }&.last

      # `lines` are the Set-Cookie headers of the answer to a request for `path`.
      def store(lines, path)
        lines.each do |line|
          (name, value), *rest = pairs(line)
          next unless value

          attributes = rest.to_h { |key, text| [key.to_s.downcase, text.to_s] }
          scope = attributes["path"]&.start_with?("/") ? attributes["path"] : File.dirname("#{path}x")
          expired?(attributes) ? @values.delete([name, scope]) : keep(name, scope, value)
        end
      end

      private

      def pairs(text) = text.b.split(";").map { |pair| pair.split("=", 2).map(&:strip) }

      def keep(name, scope, value)
        @values[[name, scope]] = value
        @values.shift if @values.size > MAX_COOKIES
      end

      def expired?(attributes)
        seconds = Integer(attributes["max-age"].to_s, 10, exception: false)
        return seconds <= 0 if seconds

        attributes.key?("expires") && Time.parse(attributes["expires"]) <= Time.now
      rescue ArgumentError
        false # A browser ignores a date that it cannot read.
      end
    end
  end
end
