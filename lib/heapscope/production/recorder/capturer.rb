# frozen_string_literal: true

require_relative "../lines"
require_relative "container"
require_relative "schedule"

module HeapScope
  module Records
    # Takes one process's captures when they are due, and when it is safe to.
    class Capturer
      CAPTURING = %i[capture overdue].freeze
      # The kernel adds up a cgroup's figures each time that they are read.
      CONTAINER_SECONDS = 0.5
      # Once a capture is this much overdue, RSS has stopped rising, and any sampling of malloc ends.
      QUIET_SECONDS = 3600
      # A capture may itself add this much to RSS. Any more is the app's growth meanwhile, which calls for another.
      OWN_BYTES = 1 << 20

      def initialize(folder, record, every:, rss_limit:)
        @folder = folder
        @record = record
        @schedule = Schedule.new(every, rss_limit, state)
        @lines = Lines.new
        @cgroups = Native::Cgroups.new
        @every = every
        @look_at = @quiet_at = 0
        @had_last_chance = false
      end

      def poll
        now = state
        step = @schedule.step(now)
        @lines.stop if step == :wait && now.time > @quiet_at
        @lines.pause if step == :overdue
        @lines.record if step == :record
        capture_alone(now) if CAPTURING.include?(step) || last_chance?(now)
      end

      def stop = @lines.stop

      private

      def state = Schedule::State.new(Clock.now, Native::Timeline.rss, Native::Timeline.requests, Native::Timeline.pss)

      # Whether a child still fits in the container, and soon will not.
      def last_chance?(now)
        return false if now.time < @look_at || !@schedule.rising?(now)

        @look_at = now.time + CONTAINER_SECONDS
        container = Container.now(@cgroups) or return false
        @had_last_chance &&= !container.roomy?(now.rss)
        !@had_last_chance && container.closing?(now.rss)
      end

      # While another worker captures, or the agent does, this one tries again at its next poll.
      def capture_alone(before)
        conclude(before, nil) if @folder.alone { capture }
      rescue Lines::Busy
        nil
      rescue StandardError => e
        conclude(before, Format.plain(ErrorLine.cause(e)))
        raise
      end

      def capture
        @record.add_capture { |file| @lines.capture(file) }
        @folder.tidy
      end

      def conclude(before, failure)
        @lines.pause
        Native::Timeline.note(failure)
        after = state.tap { |now| now.rss = [Native::Run.rss_bytes.to_i, before.rss + OWN_BYTES].min }
        @schedule.captured(after)
        @quiet_at = after.time + @every + QUIET_SECONDS
        return unless Container.now(@cgroups)&.closing?(before.rss)

        @had_last_chance = true
        @look_at = after.time + @every
      end
    end
  end
end
