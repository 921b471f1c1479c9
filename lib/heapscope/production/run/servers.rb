# frozen_string_literal: true

module HeapScope
  module Run
    # Gives a server the agent and traces, once it has loaded what they need. Loading any of that sooner could activate
    # a gem that its Gemfile wants in another version.
    class Servers
      # For a Rails application, and for what Puma puts around any app.
      module Traced
        def call(env) = Traces::Middleware.new(->(given) { super(given) }).call(env)
      end

      # A child that is forked during a look would have files that are half loaded, and hooks that are half set.
      module Forks
        def _fork = Servers.between_looks { super }
      end

      LOOKING = Mutex.new
      # A look takes far less, unless it waits for a file that the forking thread is loading.
      LOOK_SECONDS = 2

      # A signal handler may not wait on a Mutex, and Puma and Unicorn can fork in one.
      def self.between_looks
        return yield if LOOKING.owned?

        begin
          deadline = Clock.now + LOOK_SECONDS
          sleep 0.001 until LOOKING.try_lock || Clock.now > deadline
          yield
        ensure
          LOOKING.unlock if LOOKING.owned?
        end
      end

      def initialize(folder)
        @folder = folder
        @started = []
        Process.singleton_class.prepend(Forks)
      end

      # It is called again and again, on a thread of heapscope's. A forked child goes on where its parent was.
      def look
        start_what_is_due if LOOKING.try_lock
      ensure
        LOOKING.unlock if LOOKING.owned?
      end

      private

      def start_what_is_due
        once("the agent") { Agent.start } if defined?(::UNIXServer)
        once("traces of Rails") { rails } if defined?(::Rails.application) && defined?(::ActiveSupport.on_load)
        once("traces of Puma") { puma } if defined?(::Puma::Configuration::ConfigMiddleware)
        once("traces of Sidekiq") { sidekiq } if defined?(::Sidekiq::CLI) && defined?(::Sidekiq.configure_server)
      end

      # The program may end meanwhile, which must not leave a file half loaded.
      def once(part, &work)
        return if @started.include?(part)

        Thread.handle_interrupt(Object => :never) { Guard.run("Starting #{part}") { work.call } }
        @started << part
      end

      # The block runs on the thread that boots the app, unless that has finished. It is then too late for spans.
      def rails
        trace
        ::ActiveSupport.on_load(:after_initialize, yield: true) do |app|
          Guard.run("Tracing Rails") do
            Tracing::RailsSpans.install unless Thread.current.is_a?(OwnThread)
            app.extend(Traced)
            Flights.follow
          end
        end
      end

      def puma
        trace
        ::Puma::Configuration::ConfigMiddleware.prepend(Traced)
      end

      def sidekiq
        trace
        Tracing::Jobs.around_sidekiq(Traces::SidekiqMiddleware)
      end

      # The first request must have no code to load.
      def trace
        HeapScope.config.trace_dir ||= @folder.traces
        Traces::Middleware
      end
    end
  end
end
