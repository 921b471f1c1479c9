# frozen_string_literal: true

module HeapScope
  module Tune
    # The code that requests a Rails app's pages before the fork. It is printed and saved, so it has no header, and of a
    # URL only what cannot be a secret: plain words in the path, small numbers, and ranges.
    class Warming
      VALUE = /(?:\d{1,3}|#{Tasks::PathTemplate::PLACEHOLDER})/
      PIECE = /(?:[a-z][a-z_-]{0,23}|v\d{1,2}|#{VALUE})(?:\.[a-z]{2,4})?/
      PATH = %r{\A(?:/#{PIECE})*/?\z}
      PAIR = /\A[a-z][a-z_]{0,23}=#{VALUE}\z/
      MOST_PATHS = 30
      # YJIT compiles a method at its 30th call.
      MOST_ROUNDS = 40

      # `requests` is about how many it may send.
      def initialize(work, requests)
        @origin = work.origin
        @paths = work.targets.filter_map { shown(_1) }.uniq.first(MOST_PATHS)
        @rounds = (requests / [@paths.size, 1].max).clamp(2, MOST_ROUNDS)
      end

      def possible? = @paths.any?
      def requests = @rounds * @paths.size

      # In puma.rb, a plain `Rack` is Puma's own module.
      def code
        <<~RUBY.chomp
          app = ::Rack::MockRequest.new(Rails.application)
          #{@rounds}.times do#{" |n|" if @paths.any? { _1.include?("{n}") }}
          #{lines.join("\n")}
              .each { |path| app.get("#{@origin}\#{path}", "HTTP_HOST" => "#{@origin.split("//").last}") }
          end
        RUBY
      end

      private

      def shown(target)
        path, _, query = target.sub(/#.*/m, "").partition("?")
        [path, query.split("&").grep(PAIR).join("&")].reject(&:empty?).join("?") if PATH.match?(path)
      end

      def lines
        literals = @paths.map do |path|
          "\"#{path.gsub(Tasks::PathTemplate::PLACEHOLDER) { _1 == "{n}" ? "\#{n.succ}" : "\#{rand(#{_1[1..-2]})}" }}\""
        end
        Format.wrap("[#{literals.join(", ")}]", 100)
              .map.with_index { |line, index| "#{index.zero? ? "  " : "   "}#{line}" }
      end
    end
  end
end
