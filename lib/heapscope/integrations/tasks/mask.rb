# frozen_string_literal: true

require_relative "../../traces/server/route"
require_relative "path_template"

module HeapScope
  module Tasks
    # Writes a path or a task with a star for each value in it, since any value may be a secret.
    module Mask
      STAR = "*"
      # Too short to be a secret. It lets a baseline repeat /posts/1 by itself.
      SMALL = /\A\d{1,3}\z/
      # It stands for many values, and is none of them.
      PLACEHOLDER = /\A#{PathTemplate::PLACEHOLDER}\z/
      QUERY_NAME = /\A[a-z][a-z_\[\]-]{0,23}=/

      class << self
        # `parts` are the path's, as Route masks them. Without them, nothing is known of the app's routes.
        def target(text, parts = nil)
          path, mark, query = text.partition(/[?#]/)
          parts ||= Tracing::Route.new("PATH_INFO" => path).parts({})
          index = -1
          shown = path.gsub(%r{[^/]+}) { |part| parts[index += 1] == part ? part : value(part) }
          "#{shown}#{mark}#{query.gsub(/[^&]+/) { |pair| pair(pair) }}"
        end

        # "import[1,abc]" is "import[1,*]".
        def task(text) = text.sub(/(?<=\[).*?(?=\]?\z)/m) { |list| list.gsub(/[^,]+/) { value(_1.strip) } }

        # One byte that depends on what `mask` hides of `text`, or nil if it is no mask of that text. It tells other
        # values apart 255 times in 256. With more, a short secret could be found by trying each one.
        def check_byte(mask, text)
          *before, last = mask.split(STAR, -1).map { |piece| Regexp.escape(piece) }
          first = before.shift
          hidden = /\A#{first}#{before.map { "(?>(.+?)#{_1})" }.join}#{"(.+)" if first}#{last}\z/m.match(text)
          Native.sha256(hidden.captures.join("\n")).getbyte(0) if hidden
        end

        private

        def value(text) = SMALL.match?(text) || PLACEHOLDER.match?(text) ? text : STAR

        def pair(text)
          name = text[QUERY_NAME] or return STAR
          text == name ? name : name + value(text.delete_prefix(name))
        end
      end
    end
  end
end
