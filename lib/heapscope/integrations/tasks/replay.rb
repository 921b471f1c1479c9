# frozen_string_literal: true

require_relative "replay/address"
require_relative "replay/body"
require_relative "replay/entry"
require_relative "replay/har"
require_relative "replay/page"
require_relative "replay/renames"
require_relative "replay/round"

module HeapScope
  module Tasks
    # The work of HAR: the requests that a browser recorded, each of which must be answered as it was then.
    # An entry is named only by its number, its method and the app's own name for its endpoint.
    class Replay
      # One failed login spoils every entry after it, and the first says why.
      MAX_NOTES = 3
      LOGIN = "If the recording began after a login, record the login too, or give a valid cookie in HEADERS=."

      # Reads the file, which needs no boot. `scheme` is for when HOST has none.
      def initialize(settings, scheme: nil)
        @name = File.basename(settings["HAR"])
        @scheme, @host = settings.host
        @scheme ||= scheme
        @headers = settings.headers.except("HTTP_ACCEPT_ENCODING") # The pages are read for their tokens.
        @har = Har.read(settings.path("HAR"), host: @host)
        @missed = {}
      end

      # A copy is another visitor.
      def initialize_copy(_other) = @missed = {}

      # What to say before the first request.
      def warnings(how_often = "every cycle replays")
        writes = entries.count(&:write?)
        ["#{how_often} #{requests} from #{@name}, #{Format.count(writes)} of them with a method that writes. " \
         "Its writes are real: they go to this environment's database and services.", *left_out]
      end

      def connect(app, visit = Visit)
        @app = app
        @visit = visit
        @origin = origin
      end

      def origin = App.origin(@scheme || ("https" if entries.first.address.scheme == "https"), @host)
      def entries = @har.entries

      # Starts as the recording did. After a write that went wrong, later ones could change the wrong records.
      def call
        round = start(entries.first)
        entries.each do |entry|
          difference = round.play(entry) or next
          @missed[entry.number] ||= "HAR entry #{entry.number} #{difference}, so #{consequence(entry)} not tested."
          break if entry.write?
        end
      end

      def notes
        more = @missed.size - MAX_NOTES
        [*@missed.values.first(MAX_NOTES), *("#{Format.count(more)} more differed too." if more.positive?),
         *(LOGIN if @missed.key?(entries.first.number))]
      end

      def read_only? = entries.none?(&:write?)
      def failed? = @missed.any?
      def to_s = "#{requests} from #{@name}"

      private

      def start(first)
        visit = @visit.new(@app, origin: @origin, headers: @headers, cookies: first.cookies)
        Round.new(visit, Renames.new(first.address.host, @origin))
      end

      def requests = Format.plural(entries.size, "request")
      def consequence(entry) = entry.write? ? "it and the entries after it were" : "the page itself was"

      def left_out
        counts = @har.left_out.map { |why, count| "#{Format.count(count)} #{why}" }
        "entries left out: #{counts.join(", ")}" if counts.any?
      end
    end
  end
end
