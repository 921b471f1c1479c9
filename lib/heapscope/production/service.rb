# frozen_string_literal: true

module HeapScope
  # Keeps the agent or the recorder running, once in this process and once in each that it forks.
  class Service
    # A child may end at once, as Resque's do. So for these seconds it starts only what cannot wait.
    YOUNG_SECONDS = 0.05

    # A fork keeps neither a thread nor a pid, so each child starts its own.
    module Forks
      def _fork
        Service.prepare_fork if Ractor.current == Ractor.main
        super.tap { |pid| Service.follow_fork if pid.zero? }
      end

      # It forks without `_fork`, and the parent leaves without cleaning up.
      def daemon(...)
        suspended = Service.all.filter_map(&:suspend)
        super
      ensure
        suspended&.each(&:call)
      end
    end

    @all = []
    @forks = 0

    class << self
      # `forks` is how often this process and its ancestors have forked.
      attr_reader :all, :forks

      # glibc merges its small free blocks at the next request for a large one, such as a new thread makes. Each child
      # would do that again, and copy every page that has one.
      def prepare_fork
        @forks += 1
        Flights.follow if all.any?(&:started?)
        String.new(capacity: 4096).clear
      end

      # The thread ends with the process, if that is sooner, and so does each service that is still waiting.
      def follow_fork
        waiting = all.select(&:follow_fork)
        return if waiting.empty?

        OwnThread.keep("fork", -> { waiting.each(&:give_up) }, wait: false) do
          sleep YOUNG_SECONDS
          waiting.each(&:resume)
        end
      rescue ThreadError
        waiting.each(&:resume)
      end
    end

    # `type.new(*settings)` has `start`, `running?` and `stop`. In a forked child, `stop` only lets go of what was
    # inherited. There its `put_off` is called first. If that is true, `resume` follows, and otherwise a new one starts.
    def initialize(name, type)
      @name = name
      @type = type
      @lock = Mutex.new
      @instance = @settings = nil
      @waiting = false
      Service.all << self
    end

    # False if it is running with these settings.
    def start(*settings)
      resume
      exclusively do
        next false if @instance&.running? && settings == @settings

        release
        @instance = @type.new(*settings).tap(&:start)
        @settings = settings
        Process.singleton_class.prepend(Forks)
        Flights.follow
        true
      end
    end

    def started? = !@instance.nil?

    # False if it was not running.
    def stop = exclusively { release }

    # Stops it, and gives a Proc that starts it again. Nil if it was not running.
    def suspend
      action = "starting the #{@name}"
      -> { Guard.run(action) { start(*@settings) } } if Guard.run(action) { stop }
    end

    # Whether it now waits for `resume`.
    def follow_fork
      @waiting = @instance && Guard.run("starting the #{@name}") { @instance.put_off }
      suspend&.call if @instance && !@waiting
      @waiting
    end

    def resume
      exclusively do
        Guard.run("starting the #{@name}") { @instance.resume.then { Flights.follow } } if @waiting
        @waiting = false
      end
    end

    def give_up = (exclusively { release if @waiting } if @waiting)

    private

    def release
      instance = @instance
      @instance = nil
      @waiting = false
      instance&.stop
      !instance.nil?
    end

    # A signal handler may not wait on a Mutex, and Puma and Unicorn can fork in one.
    def exclusively
      return false if @lock.owned?

      begin
        sleep 0.001 until @lock.try_lock
        yield
      ensure
        @lock.unlock if @lock.owned?
      end
    end
  end
  private_constant :Service
end
