# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # One request of a HAR file, and what its answer was. It keeps none of the recorded response's body.
      class Entry
        READS = %w[GET HEAD OPTIONS].freeze
        # These belong to the recording's connection, cache or session. Without them, the app sends each page whole.
        NOT_SENT = /\A(?:CONTENT_\w+|HTTP_(?:HOST|COOKIE|CONNECTION|TE|TRANSFER_ENCODING|ACCEPT_ENCODING|IF_\w+))\z/
        # A kind is Chromium's _resourceType, or else the request's Sec-Fetch-Dest.
        PAGE_KINDS = %w[document iframe frame].freeze
        ASSET_KINDS = %w[stylesheet style script image font media audio video texttrack track manifest].freeze
        ASSET_TYPE = %r{\A(?:image|font|audio|video)/|\Atext/css|(?:java|ecma)script|/wasm|font-}i
        ASSET_FILE = /\.(?:css|m?js|map|ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|otf|eot|wasm|webmanifest)\z/i
        # Safari counts a redirect's time from when its inspector opened, and so dates it in 1970.
        EARLIEST = Time.utc(2000).freeze

        # `number` counts from 1 in the file. `created_id` is the "id" in the JSON that answered a write.
        attr_reader :number, :verb, :address, :headers, :cookies, :body, :status, :location, :created_id, :started

        # The "id" of a JSON object, as text, or nil.
        def self.id_in(text)
          document = NativeJson.parse(text, symbolize: false) if text.b.match?(/\A\s*\{/)
          document["id"]&.to_s if document
        rescue InvalidReportError
          nil
        end

        def initialize(fields, number)
          @number = number
          @fields = fields
          read_request
          read_response
          read_time
          @kind = field(String, "_resourceType") || @headers["HTTP_SEC_FETCH_DEST"]
          @cached = fields["_fromCache"] || field(String, "_fetchType")&.end_with?(" Cache")
          @fields = nil
        end

        def write? = !READS.include?(verb)
        def lost_body? = @lost_body
        def page? = @kind ? PAGE_KINDS.include?(@kind) : @type.match?(/html/i)

        # Why it is not replayed on any host, or nil.
        def left_out
          return "for streams" if stream?
          return "for assets" if !address.http? || asset?
          return "from the cache" if @cached

          "unanswered" if status < 100
        end

        private

        def stream? = status == 101 || address.scheme&.start_with?("ws") || @type.match?(/event-stream/i)

        # A script that a page asks for by XHR, as Rails' remote links do, is an action's answer.
        def asset?
          return false if write? || PAGE_KINDS.include?(@kind) || headers.key?("HTTP_X_REQUESTED_WITH")

          ASSET_KINDS.include?(@kind) || ASSET_TYPE.match?(@type) || ASSET_FILE.match?(address.path)
        end

        def read_request
          @verb = field(String, "request", "method")&.upcase
          damaged("request.method") unless @verb&.match?(/\A[A-Z-]{1,20}\z/)
          @address = Address.new(field(String, "request", "url") || damaged("request.url"))
          all = headers_of("request")
          @cookies = all["HTTP_COOKIE"] || pairs("request", "cookies").map { _1.join("=") }.join("; ")
          @headers = all.reject { |key, _| NOT_SENT.match?(key) }
          @body = read_body(all["CONTENT_TYPE"])
        end

        def read_time
          time = Timestamp.parse(field(String, "startedDateTime").to_s)
          @started = (time if time && time >= EARLIEST)
          @lost_body = (time != @started || field(Numeric, "request", "bodySize") == -1) && redirect_without_body?
        end

        # A DELETE that names no type had none to lose.
        def redirect_without_body?
          return false if !write? || !status.between?(300, 399) || field(Hash, "request", "postData")

          headers_of("request")["CONTENT_LENGTH"] != "0" && (verb != "DELETE" || !body.type.nil?)
        end

        def read_body(type)
          type ||= field(String, "request", "postData", "mimeType")&.then { _1 unless _1.empty? }
          Body.new(type, text("request", "postData"), named("request", "postData", "params"))
        end

        def read_response
          @status = field(Numeric, "response", "status")&.to_i || damaged("response.status")
          @type = field(String, "response", "content", "mimeType").to_s
          url = headers_of("response")["HTTP_LOCATION"] || field(String, "response", "redirectURL")
          @location = (Address.new(url, address.path) unless url.to_s.empty?)
          @created_id = (Entry.id_in(text("response", "content")) if write?)
        end

        def text(*keys)
          text = field(String, *keys, "text").to_s
          field(String, *keys, "encoding") == "base64" ? text.unpack1("m") : text
        end

        def headers_of(side) = Headers.to_env(pairs(side, "headers"))
        def pairs(*keys) = named(*keys).map { |item| [item["name"], item["value"].to_s] }

        def named(*keys)
          items = field(Array, *keys) || []
          items.all? { _1.is_a?(Hash) && _1["name"].is_a?(String) } ? items : damaged(keys.join("."))
        end

        def field(type, *keys)
          value = keys.reduce(@fields) { |at, key| at.is_a?(Hash) ? at[key] : at && damaged(keys.join(".")) }
          damaged(keys.join(".")) unless value.nil? || value.is_a?(type)
          value.is_a?(String) ? Format.utf8(value) : value
        end

        def damaged(name) = raise(InvalidReportError, "entry #{number} has no valid #{name}")
      end
    end
  end
end
