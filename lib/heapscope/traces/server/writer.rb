# frozen_string_literal: true

module HeapScope
  module Tracing
    # Decides when one process writes its windows: from a thread at intervals, at exit, and before `Process.daemon`.
    class Writer
      WINDOW_SECONDS = 60
      WINDOW_VARIABLE = "HEAPSCOPE_TRACE_WINDOW"
      WINDOW_RANGE = (0.01..3600)

      # `Process.daemon` ends the parent without its exit handlers, and the child starts from nothing.
      module BeforeDaemon
        def daemon(...)
          Tracing.finish
          super
        end
      end

      def initialize
        @pid = Process.pid
        @starting = Mutex.new
        @thread = @outbox = nil
        @hooked = @warned = false
      end

      # Called before each request. It never waits, and allocates only when it has something to start.
      def watch(folder)
        start(folder) unless @hooked && (folder.nil? || @thread&.alive?)
      end

      # Stops the thread and writes what is left. A later request starts the thread again.
      def finish
        return unless @pid == Process.pid

        Guard.run("Writing the last traces") do
          @thread&.stop
          @outbox&.withdraw_gauges
          write(merge: false)
        end
      end

      private

      def start(folder)
        return unless @starting.try_lock

        begin
          hook_exit unless @hooked
          start_thread if folder && !@thread&.alive?
        ensure
          @starting.unlock
        end
      end

      # Another exit handler may trace a request after this one has run, which then registers a new one.
      def hook_exit
        @hooked = true
        at_exit do
          @hooked = false
          finish
        end
      end

      def start_thread
        Process.singleton_class.prepend(BeforeDaemon)
        @thread = OwnThread.run("traces") { run }
      rescue ThreadError, FrozenError => e
        Guard.log(:warn, "Traces are written only at exit until a thread can start (#{e.class}).") unless @warned
        @warned = true
      end

      def run
        seconds = window_seconds
        loop do
          OwnThread.rest(seconds)
          Guard.run("Writing traces") { write(merge: true) { |folder| @outbox.post_gauges(folder, seconds) } }
        end
      end

      def write(merge:)
        folder = HeapScope.config.trace_dir
        return unless folder

        Thread.handle_interrupt(Object => :never) { @outbox ||= new_outbox }
        @outbox.flush(folder)
        yield folder if block_given?
        @outbox.tidy(folder, merge:)
      end

      def new_outbox
        require_relative "outbox"
        Outbox.new
      end

      def window_seconds
        text = ENV.fetch(WINDOW_VARIABLE, "")
        return WINDOW_SECONDS if text.empty?

        seconds = Float(text, exception: false)
        return seconds if WINDOW_RANGE.cover?(seconds)

        Guard.log(:warn, "#{WINDOW_VARIABLE} must be seconds from #{WINDOW_RANGE.begin} to #{WINDOW_RANGE.end}, " \
                         "got #{text.inspect}. Using #{WINDOW_SECONDS}.")
        WINDOW_SECONDS
      end
    end
  end
end
