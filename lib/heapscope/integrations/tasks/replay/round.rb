# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # One pass through a recording. As a browser does, it takes each token from a page that the app has just sent,
      # so the app's CSRF protection stays on, and a request that it refuses shows as a difference.
      class Round
        READ = /html|json/i
        URL_HEADERS = %w[HTTP_ORIGIN HTTP_REFERER].freeze
        TOKEN_HEADER = /\AHTTP_X_[CX]SRF_?TOKEN\z/

        def initialize(visit, renames)
          @visit = visit
          @renames = renames
          @pages = []
          @csrf_params = []
        end

        # Sends the entry. Gives nil if the app answered as it did in the recording, and otherwise says what it did.
        def play(entry)
          target = @renames.target(entry.address)
          path = Address.new("//host#{target}").path
          form = [path, entry.body["_method"]]
          answer = @visit.request(entry.verb, target, read: READ, headers: headers(entry, form),
                                                      body: body(entry, form))
          learn(entry, answer, path)
          difference = difference(entry, answer, path)
          "(#{[entry.verb, *answer.endpoint&.delete_prefix("#{entry.verb} ")].join(" ")}) #{difference}" if difference
        end

        private

        def headers(entry, form)
          fresh = entry.headers.to_h do |key, value|
            next [key, @renames.url(value)] if URL_HEADERS.include?(key)

            [key, (token(key, form) if TOKEN_HEADER.match?(key)) || value]
          end
          fresh.merge("CONTENT_TYPE" => entry.body.type)
        end

        # Axios and Angular copy a cookie into X-XSRF-Token, and some apps do so for X-CSRF-Token.
        def token(key, form)
          cookie = @visit.cookie(key.delete_prefix("HTTP_X_").tr("_", "-"))
          cookie ? Address.unescape(cookie) : newest { _1.token(*form) }
        end

        def body(entry, form)
          entry.body.fill { |name, value| field(name, form) || @renames.url(value) }
        end

        # Most fields are the user's input, for which no page is searched.
        def field(name, form) = (newest { _1.field(name, *form) } if Page.issued?(name) || @csrf_params.include?(name))

        def newest
          @pages.reverse_each { |page| yield(page)&.then { |value| return value } }
          nil
        end

        def learn(entry, answer, path)
          @pages << Page.new(answer.text, path) if answer.header("content-type").join.match?(/html/i)
          @csrf_params |= [@pages.last&.csrf_param]
          id = Entry.id_in(answer.text) if entry.created_id
          @renames.add(File.basename(entry.address.path), entry.created_id, id) if id
        end

        def difference(entry, answer, path)
          return "#{answer}, and the recording has #{entry.status}" unless same_status?(entry.status, answer.status)
          return unless entry.location && answer.location

          followed = @renames.follow(entry.location, Address.new(answer.location, path))
          "redirected to another page than in the recording" if answer.redirect? && !followed
        end

        # A server answers 500 for an app that raises. The replay has no cache, so it gets the page that a 304 left out.
        def same_status?(recorded, live) = recorded == (live || 500) || [recorded, live] == [Answer::NOT_MODIFIED, 200]
      end
    end
  end
end
