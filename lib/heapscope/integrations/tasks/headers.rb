# frozen_string_literal: true

module HeapScope
  module Tasks
    # Request headers, under the keys that a Rack env has for them.
    module Headers
      TOKEN = /[\w!#$%&'*+.^`|~-]+/
      LINE = /\A(#{TOKEN})[ \t]*:[ \t]*([^\x00-\x08\x0a-\x1f]*)\z/
      # A line break is awkward to type in a shell, so a backslash and an n stand for one.
      BETWEEN_LINES = /\R|\\n/
      UNPREFIXED = %w[CONTENT_TYPE CONTENT_LENGTH].freeze

      class << self
        # The text of HEADERS=. An error never quotes it, because it is likely to be a credential.
        def parse(text)
          lines = text.to_s.split(BETWEEN_LINES).map(&:strip).reject(&:empty?)
          pairs = lines.map.with_index(1) do |line, number|
            LINE.match(line)&.captures or
              raise BadInput, "each line of HEADERS must be like \"Name: value\", and line #{number} is not"
          end
          to_env(pairs)
        end

        # A repeated header is joined as a server joins it. HTTP/2's pseudo-headers, such as :path, are left out.
        def to_env(pairs)
          pairs.reject { |name, _| name.start_with?(":") }.group_by { |name, _| key(name) }.to_h do |key, same|
            [key, same.map { |_, value| value.b }.join(key == "HTTP_COOKIE" ? "; " : ", ")]
          end
        end

        private

        def key(name) = name.upcase.tr("-", "_").then { UNPREFIXED.include?(_1) ? _1 : "HTTP_#{_1}" }
      end
    end
  end
end
