# frozen_string_literal: true

module HeapScope
  module Tasks
    # The work of PATHS: a GET for each path. It keeps no response, and at most one note for each path, which
    # it names only by its Mask.
    class Requests
      # Each run draws the same numbers, so a check sends what its baseline sent.
      SEED = 1

      # Checks the settings, which needs no boot.
      def initialize(settings)
        check_quoted
        @paths = settings.paths
        @templates = @paths.map.with_index(1) { |path, position| PathTemplate.new(path, position) }
        @random = Random.new(SEED)
        @host = settings.host
        @headers = settings.headers
        @masks = {}
        @errors = {}
        @redirects = {}
        @rounds = @sent = 0
      end

      # What to say before the first request.
      def warnings = []

      def connect(app)
        @visit = Visit.new(app, origin: App.origin(*@host), headers: @headers)
      end

      # Requests each path once. A page may redirect a new visitor, to set a cookie, and be reached from then on.
      def call
        @redirects.clear if (@rounds += 1) == 2
        @templates.each { |path| note(path.text, @visit.request("GET", path.fill(@sent += 1, @random))) }
      end

      # A sentence for each path that answered with an error or a redirect.
      def notes = @paths.uniq.filter_map { |path| @errors[path] || @redirects[path] }

      def read_only? = true
      def failed? = notes.any?
      def mask = masks.join(", ")
      def to_s = "GET #{mask}"

      # One for each path. Those with the same Mask are numbered.
      def names
        seen = Hash.new(0)
        masks.map { |mask| "GET #{mask}#{" (#{seen[mask]})" if (seen[mask] += 1) > 1}" }
      end

      private

      def masks = @paths.map { |path| @masks[path] || Mask.target(path) }

      # A shell makes 200 arguments of a bare PATHS=/posts/{1..200}, and rake would keep only the last.
      def check_quoted
        count = ARGV.map(&:b).uniq.count { |word| word.start_with?("PATHS=") }
        return if count < 2

        raise BadInput, "PATHS was given #{count} times; if it has a range such as {1..200}, put it in quotes"
      end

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
