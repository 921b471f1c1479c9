# frozen_string_literal: true

require_relative "../recorder"
require_relative "findings"
require_relative "servers"

module HeapScope
  module Run
    # Follows one process's peak from its start, and saves its findings as it ends.
    class Watch
      POLL_SECONDS = 0.1
      # A process that is killed cannot save, so it does so now and then while RSS rises by this factor. Each time, it
      # then waits for so many times as long as that took.
      RISE = 1.25
      FIRST_SECONDS = 1
      REST = 100

      def self.begin(folder, every)
        service = Service.new("watch", self)
        # The first block to be registered is the last to run.
        at_exit { Guard.run("Saving the peak") { service.stop } }
        Records::Endings.suspends = service
        Recorder.start(dir: folder.records, every:)
        service.start(folder, Servers.new(folder))
      end

      def initialize(folder, servers)
        @folder = folder
        @servers = servers
        @pid = Process.pid
        @peak = Native::Peak.new
        @started_at = Time.now.to_f
        @began = Clock.now
        @saved_rss = 0
        @file = @thread = @save_at = nil
      end

      # The thread comes first, so that its memory is not in the peak.
      def start
        @thread = OwnThread.keep("run", -> {}) { loop { poll } }
        @peak.start(libraries, true)
        @save_at = @began + FIRST_SECONDS
      ensure
        @thread&.stop unless @save_at
      end

      def running? = @pid == Process.pid

      # A child's peak counts from its start.
      def put_off = false

      def stop
        return unless running?

        @thread.stop
        save(final: true) { @peak.finish }
      ensure
        @peak.stop
      end

      private

      # Bundler is not loaded yet, and so cannot say where it keeps an app's gems.
      def libraries = [*LibraryPaths.prefixes, "#{Format.utf8(FilePath.absolute("vendor/bundle"))}/"]

      def poll
        OwnThread.rest(POLL_SECONDS)
        @servers.look
        save_so_far if @save_at && Clock.now >= @save_at && Native::Timeline.rss > @saved_rss * RISE
      end

      def save_so_far
        began = Clock.now
        @saved_rss = Native::Timeline.rss
        Thread.handle_interrupt(Object => :never) do
          Guard.run("Saving the peak") { save(final: false) { @peak.so_far } }
        end
        @save_at = Clock.now + ((Clock.now - began) * REST)
      end

      # The block takes time and memory, which are not the program's.
      def save(final:)
        moment = { final:, started_at: @started_at, seconds: Clock.now - @began,
                   rss_bytes: Native::Run.rss_bytes.to_i }
        @file = @folder.save({ **Findings.of(yield), **moment }, @file)
      end
    end
  end
end
