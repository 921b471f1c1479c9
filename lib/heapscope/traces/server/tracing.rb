# frozen_string_literal: true

require_relative "writer"

module HeapScope
  # Runs requests and spans. Inside a request none of this allocates an object, so heapscope is in no count.
  module Tracing
    autoload :RailsSpans, "#{__dir__}/rails_spans"

    class << self
      # Runs a request, or a span if one is open already. Where the name comes later, `route` is the request's own
      # path, and `outline` is the same for all of its endpoint's requests, as far as that can be told.
      def request(name, route = name, outline = name, &work)
        return span(name, &work) if Native::Request.open?

        prepare unless @pid == Process.pid
        config = HeapScope.config
        @writer.watch(config.trace_dir)
        Native::Flight.run(name, true) do
          Native::Request.run(name, route, outline, config.trace_rate, config.trace_overhead, config.trace_bytes, &work)
        end
      end

      def span(name)
        token = Native::Request.enter(name, nil)
        yield
      ensure
        Native::Request.leave(token) if token
      end

      # For heapscope's own work inside a request, such as building a span's name.
      def uncounted(&) = muted(true, &)

      # For the app's work inside that.
      def counted(&) = muted(false, &)

      # Writes this process's last window.
      def finish = @writer&.finish

      private

      def muted(is_muted)
        was_muted = Native::Request.mute(is_muted)
        yield
      ensure
        Native::Request.mute(was_muted)
      end

      # Once in each process. Several threads may get here, and the first to end sets the writer.
      def prepare
        Native::Request.configure(LibraryPaths.prefixes, LibraryPaths.abbreviations)
        writer = Writer.new
        pid = Process.pid
        return if @pid == pid

        @writer = writer
        @pid = pid
      end
    end
  end
  private_constant :Tracing
end
