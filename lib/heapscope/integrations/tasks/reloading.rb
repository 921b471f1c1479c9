# frozen_string_literal: true

module HeapScope
  module Tasks
    # RELOAD=1. It stands for a hunt's Work, and reloads the app's code before each cycle of it.
    class Reloading
      # Sites are recorded for this many cycles at the end: one to make a copy of the code, and one to make it old.
      SITE_CYCLES = 2

      def self.wanted?(settings)
        value = settings["RELOAD"]
        [nil, "0", "1"].include?(value) ? value == "1" : raise(BadInput, "RELOAD must be 1 or 0, got #{value.inspect}")
      end

      # A reload only unloads. With no work to load the code again, `alone` loads all of it.
      def initialize(work, alone:)
        @work = work
        @alone = alone
      end

      def boot
        @work.boot
        Reloader.check
        @generations = Generations.new
      end

      def call
        @generations.close
        Reloader.reload
        @alone ? Reloader.load_all : @work.call
      end

      def cycles_left(count)
        Native::Tracer.start(LibraryPaths.prefixes) if count <= SITE_CYCLES && !Native::Tracer.on?
      end

      def add_pins(report, config)
        OldCode.new(@generations, config).add_to(report)
      ensure
        Native::Tracer.stop
      end

      # The app's own note would advise turning reloading off.
      def notes = @work.missed
      def failed? = @work.failed?
      def mask = @work.mask
      def to_s = "Reload the code, then #{@alone ? "load all of it" : @work}"
    end
  end
end
