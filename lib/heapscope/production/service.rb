# frozen_string_literal: true

module HeapScope
  # Keeps the agent or the recorder running, once in this process and once in each that it forks.
  class Service
    # A fork keeps neither a thread nor a pid, so each child starts its own.
    module Forks
      def _fork = super.tap { |pid| Service.all.each { |service| service.suspend&.call } if pid.zero? }

      # It forks without `_fork`, and the parent leaves without cleaning up.
      def daemon(...)
        suspended = Service.all.filter_map(&:suspend)
        super
      ensure
        suspended&.each(&:call)
      end
    end

    def self.all = @all ||= []

    # `type.new(*settings)` has `start`, `running?` and `stop`. In a forked child, `stop` only lets go of what was
    # inherited.
    def initialize(name, type)
      @name = name
      @type = type
      @lock = Mutex.new
      @instance = @settings = nil
      Service.all << self
    end

    # False if it is running with these settings.
    def start(*settings)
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

    # False if it was not running.
    def stop = exclusively { release }

    # Stops it, and gives a Proc that starts it again. Nil if it was not running.
    def suspend
      action = "starting the #{@name}"
      -> { Guard.run(action) { start(*@settings) } } if Guard.run(action) { stop }
    end

    private

    def release
      instance = @instance
      @instance = nil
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
