# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # A recorded request's body. A form's fields are changed in place, because parsing it with Rack and writing it
      # again would lose their order, repeated names and whatever else the app is meant to receive.
      class Body
        BOUNDARY = "heapscope-form-boundary"
        # A part that is not a file: its head, its name and its value.
        TEXT_PART = /\A(\r\ncontent-disposition: *form-data; *name="([^"]*)"\r\n(?:[^\r\n]+\r\n)*\r\n)(.*)\r\n\z/im

        attr_reader :type

        # `params` are HAR's, and stand in for an empty `text`.
        def initialize(type, text, params)
          @type = type
          @text = text.b
          @params = text.empty? ? params : []
          @type = "multipart/form-data; boundary=#{BOUNDARY}" if multipart? && @params.any?
          @type ||= "application/x-www-form-urlencoded" if @params.any?
        end

        # The bytes to send. The block gets each form field's name and value, and gives the value to send.
        def fill(&)
          return fill_parts(&) if multipart?

          @type&.match?(/x-www-form-urlencoded/i) ? fill_pairs(&) : @text
        end

        # The value of a form's field, or nil.
        def [](wanted)
          fill { |name, value| name == wanted ? (return value) : value }
          nil
        end

        private

        def multipart? = @type&.match?(%r{\Amultipart/form-data}i)

        def fill_pairs
          text = @params.empty? ? @text : URI.encode_www_form(@params.map { [_1["name"], _1["value"].to_s] })
          text.gsub(/([^&=]+)=([^&]*)/) do |pair|
            name, value = pair.split("=", 2).map { Address.unescape(_1.tr("+", " ")) }
            fresh = yield(name, value)
            fresh == value ? pair : "#{pair[/[^=]+/]}=#{URI.encode_www_form_component(fresh)}"
          end
        end

        def fill_parts
          boundary = @type[/boundary="?([^";]+)/i, 1] or return @text
          text = @params.empty? ? @text : "#{@params.map { part(_1) }.join}--#{BOUNDARY}--\r\n".b
          parts = text.split("--#{boundary}".b, -1).map do |part|
            head, name, value = TEXT_PART.match(part)&.captures
            head ? "#{head}#{yield(name, value)}\r\n" : part
          end
          parts.join("--#{boundary}")
        end

        def part(param)
          name, file = param.values_at("name", "fileName").map { _1&.to_s&.gsub('"', "%22") }
          head = ["Content-Disposition: form-data; name=\"#{name}\"#{"; filename=\"#{file}\"" if file}",
                  *("Content-Type: #{param["contentType"]}" if param["contentType"])]
          "--#{BOUNDARY}\r\n#{head.join("\r\n")}\r\n\r\n#{param["value"]}\r\n"
        end
      end
    end
  end
end
