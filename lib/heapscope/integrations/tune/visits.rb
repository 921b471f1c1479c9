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

      # Nobody chose a recording's paths to be printed, so only those count that have no word which could be a user's.
      def targets
        addresses = @replay.entries.select { _1.verb == "GET" }.map(&:address)
        addresses.select { Tasks::Mask.target(_1.path) == _1.path }.map { Format.utf8(_1.target) }
      end

      def visitor(app)
        replay = @replay.dup.tap { _1.connect(app, Loopback::Visit) }
        lambda do |_job|
          replay.call
          raise Lab::Out, Tune.in_flags(replay.notes.join(" ").chomp(".")) if replay.failed?
        end
      end

      def part(_job, index) = index
      def name(part) = "HAR entry #{@replay.entries[part].number}"
      def notes(_statuses) = []
    end
  end
end
