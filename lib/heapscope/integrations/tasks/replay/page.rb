# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # The values that a page hands to the browser for its next request: CSRF tokens, and the versions of records.
      # Other hidden fields are not among them, because scripts put the user's own input there.
      class Page
        ISSUED = /csrf|xsrf|(?:token|nonce|version|\[id)\]?\z/i
        CSRF = /csrf|xsrf|authenticity_token/i
        TAG = %r{<(/form|form|input|meta)(?=[\s>])((?>[^>"']+|"[^"]*"|'[^']*')*+)>}i
        ATTRIBUTE = %r{([^\s=/]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))}

        # Whether any page may have a value for this field. One may also name its own as its `csrf_param`.
        def self.issued?(name) = ISSUED.match?(name) || CSRF.match?(name)

        # `path` is where the page was, and so where a form without an action goes.
        def initialize(html, path)
          @path = path
          @forms = []
          @meta = {}
          @open = nil
          html.b.scan(TAG) { |name, attributes| read(name.downcase, parse(attributes)) }
        end

        def csrf_param = @meta["csrf-param"]

        # A field of the form that goes to `path`. Rails ties a token to the form's _method, too.
        def field(name, path, override)
          issued = form(path, override)[name] if ISSUED.match?(name) || name == csrf_param
          issued || (meta_token if name == csrf_param || CSRF.match?(name))
        end

        # What a script puts in a header.
        def token(path, override) = meta_token || form(path, override).find { |name, _| CSRF.match?(name) }&.last

        private

        def meta_token = @meta["csrf-token"] || @meta["_csrf"]

        def form(path, override)
          @forms.find { |action, fields| action == path && fields["_method"].to_s.casecmp?(override.to_s) }&.last || {}
        end

        def parse(text) = text.scan(ATTRIBUTE).to_h { |key, *values| [key.downcase, CGI.unescapeHTML(values.join).b] }

        def read(tag, attributes)
          name = attributes["name"]
          case tag
          when "form" then @forms << [Address.new(attributes["action"].to_s, @path).path, @open = {}]
          when "/form" then @open = nil
          when "meta" then @meta[name] = attributes["content"]
          else @open[name] = attributes["value"] if @open && attributes["type"].to_s.casecmp?("hidden")
          end
        end
      end
    end
  end
end
