# frozen_string_literal: true

module HeapScope
  module Tune
    # The work of --paths. Each job is one GET, and a job's number alone decides its path.
    class PathList
      # Production is behind TLS, and an app with force_ssl would redirect anything else.
      SCHEME = "https"

      attr_reader :targets, :origin

      def initialize(settings)
        @targets = settings.paths
        @templates = @targets.map.with_index(1) { |path, position| Tasks::PathTemplate.new(path, position) }
        scheme, host = settings.host
        @origin = "#{scheme || SCHEME}://#{host || Tasks::App::LOCAL_HOST}"
        @headers = settings.headers
      end

      def warnings = []
      def parallel? = true

      # How many jobs send everything once.
      def round = @templates.size

      # Gives a Proc that does a job as one visitor.
      def visitor(app)
        visit = Loopback::Visit.new(app, origin:, headers: @headers)
        ->(job) { visit.request("GET", @templates[job % round].fill(job + 1, Random.new(job))) }
      end

      # Which of the paths a request is for, and the words for that.
      def part(job, _index) = job % round
      def name(part) = "path #{part + 1} (#{Tasks::Mask.target(targets[part])})"

      # `statuses` has those that each part was answered with.
      def notes(statuses)
        missed = statuses.reject { |_, seen| seen.any? { _1 < 300 } }
        notes = missed.sort.map { |part, seen| "#{name(part).sub("p", "P")} was answered with #{seen.join(" and ")}" }
        return Layout.first(notes, Tasks::Replay::MAX_NOTES) { |shown| shown.map { "#{_1}." } } if missed.size < round

        raise Tasks::BadInput, "no path gave a page: #{name(0)} was answered with #{statuses[0].join(" and ")}. " \
                               "For a login, give HEADERS= or HAR=. For an app that checks its host, give HOST=."
      end
    end
  end
end
