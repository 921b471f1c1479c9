# frozen_string_literal: true

module HeapScope
  module Tune
    # What the first run shows: how the server is set up, which remedies apply, and how many jobs fit in a trial.
    class Survey
      # For a server that does not tell its threads. It is Rails' default.
      THREADS = 3
      MOST_CONNECTIONS = 64

      attr_reader :jobs, :connections, :workers, :puma, :remedies, :notes

      # `traffic` has sent the first job. `connections` may be nil.
      def initialize(work, server, traffic, connections, deadline)
        @work = work
        @server = server
        @traffic = traffic
        @connections = connections
        @deadline = deadline
        File.write(File.join(server.folder, "survey"), "")
      end

      # Serves for about `seconds`, and teaches the `answers`.
      def take(seconds, answers)
        @connections ||= usual_connections(Facts.of(@server))
        @jobs = serve(Clock.now + seconds)
        answers.learn(@traffic.replies.first(Traffic::KEPT_JOBS))
        facts = Facts.of(@server)
        @workers = facts.workers
        @puma = facts.is?(:puma)
        @notes = [*@work.notes(answers.statuses), *(Tasks::App::RELOADING if facts.is?(:reloads))]
        @remedies = Remedies.new(@server, facts, Warming.new(@work, warming_requests(seconds)))
      end

      private

      # Each third of a trial has every path, and a job for every connection.
      def serve(till)
        jobs = 1
        until Clock.now > till && jobs >= 3 * [@work.round, @connections].max
          @traffic.send_jobs(jobs...(jobs += [jobs / 8, 2 * @connections].max), @connections, @deadline)
        end
        jobs
      end

      # Those that one thread answers in the time that a trial serves.
      def warming_requests(seconds)
        sent = @traffic.seconds.size
        @traffic.send_jobs(jobs...jobs + [@work.round, Warming::MOST_PATHS].min, 1, @deadline)
        times = @traffic.seconds.drop(sent)
        (seconds * times.size / times.sum).floor
      end

      def usual_connections(facts)
        return 1 unless @work.parallel?

        ([facts.workers, 1].max * (facts[:threads]&.nonzero? || THREADS)).clamp(1, MOST_CONNECTIONS)
      end
    end
  end
end
