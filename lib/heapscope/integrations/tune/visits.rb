# frozen_string_literal: true

module HeapScope
  module Tune
    # The work of --har. Each job replays the whole recording as a new visitor.
    class Visits
      def initialize(settings)
        @replay = Tasks::Replay.new(settings, scheme: PathList::SCHEME)
      end

      def warnings = @replay.warnings("each trial repeats")

      # Two visitors who change the same records at once would be refused.
      def parallel? = @replay.read_only?

      def round = 1
      def origin = @replay.origin
      def targets = @replay.entries.select { _1.verb == "GET" }.map { Format.utf8(_1.address.target) }.uniq

      # The copies share what they found to differ from the recording.
      def visitor(app)
        replay = @replay.dup.tap { _1.connect(app, Loopback::Visit) }
        ->(_job) { replay.call }
      end

      def part(_job, index) = index
      def name(part) = "HAR entry #{@replay.entries[part].number}"

      def notes(_statuses)
        raise Tasks::BadInput, @replay.notes.join(" ") if @replay.failed?

        []
      end
    end
  end
end
