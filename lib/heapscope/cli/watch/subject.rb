# frozen_string_literal: true

require_relative "../../production/agent/watcher"

module HeapScope
  class CLI
    class Watch
      # One watched process, and its captures so far.
      class Subject
        # `due` is when its next capture is, on the Clock.
        attr_reader :pid, :name, :due

        def initialize(pid, parent:, every:, **asking)
          @pid = pid
          @name = "#{parent ? "process" : "worker"} #{pid}"
          @every = every
          @watcher = AgentLink::Watcher.new(pid, every:, **asking)
          @series = HeapSeries.new
          @taken = 0
          @due = Clock.now
        end

        def captured? = @taken.positive?
        def comparable? = @taken > 1

        def lines? = @watcher.lines?
        def record = @watcher.record
        def close = @watcher.close

        def capture
          @due = Clock.now + @every
          @series.add(@watcher.capture.heap, "capture #{@taken + 1}")
          @taken += 1
        end

        # Yields itself, and gives the error if its agent failed.
        def attempt
          yield self
          nil
        rescue SnapshotError, CapabilityError => e
          close
          @due = Clock.now + @every
          @failure = e
        end

        def report(metadata = {}, remarks = [])
          refusal = @watcher.refusal&.then { |reason| "No lines were recorded, because #{reason}." }
          @series.report(metadata, [*remarks, *refusal], patterns_go: Options::PATTERNS_GO)
        end

        # A sentence, if it has fewer captures than the run has rounds.
        def shortfall(rounds)
          return if @taken >= rounds

          reason = @failure ? @failure.message.chomp(".") : "it was not running for the whole watch"
          "#{name.capitalize} has #{@taken} of #{Format.plural(rounds, "capture")}: #{reason}."
        end
      end
    end
  end
end
