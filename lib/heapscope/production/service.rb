# frozen_string_literal: true

module HeapScope
  # Keeps the agent or the recorder running, once in this process and once in each that it forks.
  class Service
    # A fork keeps neither a thread nor a pid, so each child starts its own.
    module Forks
      def _fork = super.tap { |pid| pid.zero? ? Service.all.each { _1.suspend(young: true)&.call } : Service.forked }

      # It forks without `_fork`, and the parent leaves without cleaning up.
      def daemon(...)
        suspended = Service.all.filter_map(&:suspend)
        super
      ensure
        suspended&.each(&:call)
      end
    end

    def self.all = @all ||= []

    # How often this process and its ancestors have forked.
    def self.forks = @forks ||= 0
    def self.forked = @forks = forks + 1

    # `type.new(*settings)` has `start(young:)`, `running?` and `stop`. In a forked child, `stop` only lets go of what was
    # inherited. Such a child is young, and may end at once, so `start` puts off what it can.
    def initialize(name, type)
      @name = name
      @type = type
      @lock = Mutex.new
      @instance = @settings = nil
      Service.all << self
    end

    # False if it is running with these settings.
    def start(*settings, young: false)
      exclusively do
        next false if @instance&.running? && settings == @settings

        release
        @instance = @type.new(*settings).tap { _1.start(young:) }
        @settings = settings
        Process.singleton_class.prepend(Forks)
        Flights.follow
        true
      end
    end

    # False if it was not running.
    def stop = exclusively { release }

    # Stops it, and gives a Proc that starts it again. Nil if it was not running.
    def suspend(young: false)
      action = "starting the #{@name}"
      -> { Guard.run(action) { start(*@settings, young:) } } if Guard.run(action) { stop }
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
