# frozen_string_literal: true

module HeapScope
  module Tune
    # Runs trials of one command with the same jobs, one at a time and within the time that was given.
    class Lab
      # The time has run out in the middle of a trial.
      class OutOfTime < Error; end

      # A trial failed, or gave a wrong response. The message says how.
      class Out < Error; end

      # The unchanged server failed, so nothing can be compared with it.
      class Broken < Error; end

      # The usual trial takes this share of the time, unless the server's boot takes more than half of that.
      TRIAL_SHARE = 0.018
      # The last server must stop in time too.
      LAST_SHARE = 0.02

      attr_reader :survey

      # `console` gets the progress.
      def initialize(words, work, folder, console, within)
        @words = words
        @work = work
        @folder = folder
        @console = console
        @within = within
        @began = Clock.now
        @deadline = @began + within - [within * LAST_SHARE, Server::STOP_SECONDS].min
        @answers = Answers.new(work)
        @times = {}
        @count = 0
      end

      def program = File.basename(@words.first)
      def seconds_left = @deadline - Clock.now
      def seconds_used = Clock.now - @began

      # How long a trial of that recipe and length is likely to take. One that was never run may be as slow as any.
      def seconds_for(recipe, length = 1)
        fixed, serving = @times.fetch(recipe) { @times.values.max_by(&:sum) }
        fixed + (serving * length)
      end

      # The first run also fills the caches on disk, so its figures are compared with nothing.
      def prepare(connections)
        @console.progress("starting the server as it is, to see how it is set up")
        with_server(AS_IT_IS, 1) do |server, traffic, boot_seconds|
          @survey = Survey.new(@work, server, traffic, connections, @deadline)
          @survey.take([(@within * TRIAL_SHARE) - boot_seconds, boot_seconds].max, @answers)
        end
      rescue OutOfTime
        raise AnalysisLimitError, "#{Format.count(@within)} seconds are too few to run the server once; raise --within"
      end

      # Gives a Trial that is `length` times as long as usual.
      def run(recipe, length = 1)
        @console.progress("trial #{@count += 1}, #{Format.count(seconds_left.round)} s left: #{recipe.name}")
        trial = with_server(recipe, length) do |server, traffic, boot_seconds|
          check_loaded(server, recipe)
          Trial.new(server, traffic, boot_seconds).measure((survey.jobs * length).round, survey.connections, @deadline)
        end
        @console.notice("Trial #{@count}: #{Format.bytes(trial.pss_bytes)}, #{recipe.name}")
        trial.tap { learn(_1.replies) if recipe == AS_IT_IS }
      end

      # Words for a response of that trial that the unchanged server would not give, or nil.
      def fault(trial) = @answers.fault(trial.replies)

      private

      def learn(replies)
        @answers.lapse(replies)&.then { raise Broken, "with nothing changed, #{_1}" }
        @answers.learn(replies)
      end

      def with_server(recipe, length)
        began = Clock.now
        server = Server.new(@words, recipe, Dir.mktmpdir("trial-", @folder))
        result, serving = server.run(@deadline) do
          traffic, booted = first_job(server)
          [yield(server, traffic, booted - began), Clock.now - booted]
        end
        result.tap { @times[recipe] = [Clock.now - began - serving, serving / length] }
      rescue Out => e
        give_up(recipe, server, e.message)
      ensure
        FileUtils.rm_rf(server.folder) if server
      end

      # A server listens before its workers have booted, so the boot ends with its first response.
      def first_job(server)
        traffic = Traffic.new(@work, server.port, survey&.jobs || 0)
        listening = Clock.now
        traffic.send_jobs([0], 1, @deadline)
        [traffic, listening + traffic.seconds.first]
      end

      def give_up(recipe, server, cause)
        if recipe == AS_IT_IS
          server.last_words.each { @console.notice("server: #{_1}") }
          raise Broken, "with nothing changed, #{cause}"
        end
        @console.notice("Trial #{@count}: out, #{recipe.name}")
        raise Out, cause
      end

      def check_loaded(server, recipe)
        maps = server.footprint.processes.map { ProcFiles.read(_1.pid, "maps") }.join
        missing = recipe.libraries.find { !maps.include?("/#{_1}") }
        raise Out, "the server did not load #{missing}; its command may set LD_PRELOAD itself" if missing
      end
    end
  end
end
