# frozen_string_literal: true

require_relative "capturer"
require_relative "endings"
require_relative "folder"

module HeapScope
  module Records
    # One process's recorder. A native thread keeps the timeline, and this one does all that needs Ruby.
    class Recording
      POLL_SECONDS = 0.25
      RETRY_SECONDS = 10

      class << self
        # A trouble such as a full disk comes back at every try, and in every worker that is forked afterwards.
        def warn_once(text)
          Guard.log(:warn, "The recorder #{text}. It keeps trying, and will not warn again.") unless @warned
          @warned = true
        end
      end

      def initialize(dir, every, rss_limit)
        @pid = Process.pid
        @folder = Folder.new(dir)
        @every = every
        @rss_limit = rss_limit
        @record = @capturer = @thread = nil
        @forks = Service.forks
        @retry_at = 0
      end

      def start
        open_record
        begin_thread(tidy: true)
      end

      # A child's timeline cannot wait, because one call may use up its memory before another Ruby thread runs. Nor
      # can its file under root, who may change user and lose the right to make it.
      def put_off
        let_go
        @pid = Process.pid
        @thread = nil
        @retry_at = 0
        attempt { begin_record(young: !Process.euid.zero?) }
        true
      end

      def resume
        attempt { @capturer = new_capturer } if @record
        begin_thread
      end

      def running? = @pid == Process.pid && !@thread.nil? && @thread.alive?

      def stop = running? ? @thread.stop : finish

      private

      def begin_thread(tidy: false)
        @thread = OwnThread.keep("recorder", -> { finish }) { run(tidy) }
      ensure
        finish unless @thread
      end

      # A server may run inside an `at_exit` block, so only the end of this thread is the end of the process.
      def run(tidy)
        attempt { @folder.tidy } if tidy
        loop do
          OwnThread.rest([POLL_SECONDS, @every / 4].min)
          attempt { poll }
        end
      end

      def poll
        open_record if Native::Timeline.lost? && Clock.now >= @retry_at
        return unless @capturer

        @folder.tidy_if_crowded unless @forks == (@forks = Service.forks)
        Native::Timeline.rising.each { |surge| locate(*surge) }
        @capturer.poll
        Native::Timeline.failure&.then { |errno| raise SystemCallError.new(nil, errno) }
      end

      def attempt
        yield
      rescue *Guard::FAILURES => e
        Recording.warn_once("could not record in #{Format.plain(@folder.path)}: #{ErrorLine.cause(e)}")
      end

      def open_record
        let_go
        @retry_at = Clock.now + [@every, RETRY_SECONDS].min
        attempt do
          begin_record
          @capturer = new_capturer
        end
      end

      def begin_record(young: false)
        Endings.record = @record = @folder.begin_record(young:, **identity, every: @every, rss_limit: @rss_limit)
      end

      def new_capturer = Capturer.new(@folder, @record, every: @every, rss_limit: @rss_limit)

      def identity = { host: Native.host_name, pid: @pid, started_at: Time.now.to_f, program: ProcessInfo.program }

      # Before Ruby 3.3, the main thread keeps its parent's id after a fork.
      def locate(flight, id, late)
        thread = id == @pid ? Thread.main : Thread.list.find { |candidate| candidate.native_thread_id == id }
        site = app_line(thread&.backtrace_locations || [])
        Native::Timeline.locate(flight, site, late) if site
      end

      def app_line(frames)
        libraries = @libraries ||= ["<internal:", "(eval", *LibraryPaths.prefixes]
        frame = frames.find { |it| it.path && !Format.utf8(it.path).start_with?(*libraries) }
        "#{LibraryPaths.shorten(frame.path)}:#{frame.lineno}" if frame
      end

      def finish
        attempt { @record&.mark_exit } if @pid == Process.pid && !Endings.crashed? && !Native::Timeline.forgo
        let_go
      end

      def let_go
        Native::Timeline.stop
        @capturer&.stop
        Endings.record = @record = @capturer = nil
      end
    end
  end
end
