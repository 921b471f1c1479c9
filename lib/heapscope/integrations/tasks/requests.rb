# frozen_string_literal: true

module HeapScope
  module Tasks
    # The work of PATHS: a GET for each path. It keeps no response, and at most one note for each path, which
    # it names only by its Mask.
    class Requests
      # Checks the settings, which needs no boot.
      def initialize(settings)
        @paths = settings.paths
        @host = settings.host
        @headers = settings.headers
        @masks = {}
        @errors = {}
        @redirects = {}
        @rounds = 0
      end

      # What to say before the first request.
      def warnings = []

      def connect(app)
        @visit = Visit.new(app, origin: App.origin(*@host), headers: @headers)
      end

      # Requests each path once. A page may redirect a new visitor, to set a cookie, and be reached from then on.
      def call
        @redirects.clear if (@rounds += 1) == 2
        @paths.each { |path| note(path, @visit.request("GET", path)) }
      end

      # A sentence for each path that answered with an error or a redirect.
      def notes = @paths.uniq.filter_map { |path| @errors[path] || @redirects[path] }

      def failed? = notes.any?
      def mask = @paths.map { |path| @masks[path] || Mask.target(path) }.join(", ")
      def to_s = "GET #{mask}"

      private

      def note(path, answer)
        mask = @masks[path] ||= Mask.target(path, answer.parts)
        if answer.error?
          @errors[path] ||= "GET #{mask} #{answer}, so the page itself was not tested."
        elsif answer.redirect?
          @redirects[path] ||= "GET #{mask} #{answer}, a redirect#{destination(answer)}, so the page itself was " \
                               "not tested. If it needs a login, give valid HEADERS= or HAR=."
        end
      end

      # For someone who is logged in, even its first word may be theirs.
      def destination(answer)
        return unless answer.location && @headers.empty?

        " to #{Mask.target(Format.utf8(Replay::Address.new(answer.location).path))}"
      end
    end
  end
end
