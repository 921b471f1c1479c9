# frozen_string_literal: true

module HeapScope
  module Tune
    # Tells a wrong response by those that the unchanged server gave to the same request. Many pages have a token or the
    # time in them, so each is held only to what all of the unchanged server's trials agree on.
    class Answers
      # How far the size of a body that varies may be outside the sizes that were seen.
      SIZE_SHARE = 0.1
      SIZE_BYTES = 64

      # How one path or entry is answered. `spread` is the most by which the sizes for one request differ.
      Habit = Struct.new(:statuses, :fixed_status, :fixed_body, :spread)

      def initialize(work)
        @work = work
        @known = Hash.new { |known, key| known[key] = [] }
      end

      def learn(replies) = replies.each { |key, reply| @known[key] << reply }

      # The statuses of each path or entry.
      def statuses = habits.transform_values(&:statuses)

      # Words for a page that the unchanged server has stopped giving, as when a login expires, or nil.
      def lapse(replies)
        last = replies.select { |key, _| @known.key?(key) }.sort_by(&:first).to_h { [@work.part(*_1), [_1, _2]] }
        part, (_, reply) = last.find { |_, (key, now)| !now.page? && @known[key].all?(&:page?) }
        "#{@work.name(part)} #{reply}, and no longer gives its page" if part
      end

      # Words for the first wrong reply, or nil.
      def fault(replies)
        by_part = habits
        replies.each do |key, reply|
          next unless @known.key?(key)

          part = @work.part(*key)
          difference = difference(reply, @known[key], by_part[part])
          return "#{@work.name(part)} #{difference}" if difference
        end
        nil
      end

      private

      def habits = @known.group_by { |key, _| @work.part(*key) }.transform_values { habit(_1.map(&:last)) }

      # Each list has the replies to one request.
      def habit(lists)
        fixed = %i[status digest].map { |field| lists.all? { _1.uniq(&field).one? } }
        Habit.new(lists.flatten.map(&:status).uniq.sort, *fixed, lists.map { spread(_1) }.max)
      end

      def spread(replies) = replies.map(&:bytes).minmax.then { |least, most| most - least }

      def difference(reply, known, habit)
        usual = known.select { _1.status == reply.status }
        return other_status(reply, known, habit) if usual.empty?
        return ("was answered with another body" if reply.digest != usual.first.digest) if habit.fixed_body

        other_size(reply, *usual.map(&:bytes).minmax, habit.spread)
      end

      def other_status(reply, known, habit)
        "#{reply}, and not #{known.first.status}" if habit.fixed_status || !habit.statuses.include?(reply.status)
      end

      def other_size(reply, least, most, spread)
        slack = spread + (most * SIZE_SHARE) + SIZE_BYTES
        return if reply.bytes.between?(least - slack, most + slack)

        "was answered with #{Format.bytes(reply.bytes)}, and not #{Format.bytes(most)}"
      end
    end
  end
end
