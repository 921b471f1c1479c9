# frozen_string_literal: true

module HeapScope
  module Tune
    # Sends numbered jobs to one server, from several visitors at once.
    class Traffic
      # About this many jobs of a trial have their replies kept, to compare with other trials'.
      KEPT_JOBS = 2000

      # `replies` are by job and place in the job, and `seconds` has the time of each request.
      attr_reader :replies, :seconds

      # `planned` is how many jobs a usual trial has.
      def initialize(work, port, planned)
        @work = work
        @port = port
        @stride = (planned / KEPT_JOBS) + 1
        @visitors = []
        @replies = {}
        @seconds = []
      end

      # Returns when all `jobs` are done. It yields each job whose number is a multiple of `every`, as that is sent.
      def send_jobs(jobs, connections, deadline, every: nil, &block)
        waiting = Queue.new(jobs.to_a).close
        events = Queue.new
        threads = Array.new(connections) { |index| Thread.new { visit(index, waiting, every, events) } }
        threads << Thread.new { alarm(deadline, events) }
        connections.times { await_one(events, &block) }
      ensure
        threads&.each(&:kill)&.each(&:join)
      end

      private

      def await_one(events)
        while (event = events.pop)
          event.is_a?(Exception) ? raise(event) : yield(event)
        end
      end

      def alarm(deadline, events)
        sleep([deadline - Clock.now, 0].max)
        events << Lab::OutOfTime.new
      end

      def visit(index, waiting, every, events)
        app, visitor = @visitors[index] ||= Loopback.new(@port).then { [_1, @work.visitor(_1)] }
        while (job = waiting.pop)
          events << job if every && (job % every).zero?
          visitor.call(job)
          note(job, app.take_replies)
        end
        events << nil
      rescue StandardError => e
        events << e
      end

      def note(job, replies)
        replies.each_with_index do |reply, index|
          raise Lab::Out, "#{@work.name(@work.part(job, index))} #{reply}" if reply.failed?

          @seconds << reply.seconds
          @replies[[job, index]] = reply if (job / @work.round % @stride).zero?
        end
      end
    end
  end
end
