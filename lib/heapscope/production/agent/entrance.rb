# frozen_string_literal: true

require_relative "socket_folder"

module HeapScope
  module AgentLink
    # A listening socket and its file. The program may close the one, and a cleaner may remove the other.
    class Entrance
      def initialize(folder)
        @pid = Process.pid
        @path = folder.socket_path(@pid)
        @server = folder.listen
        @identity = identity
      end

      # The next client, or nil if none came in time or the socket was closed.
      def accept(seconds)
        return unless OwnThread.rest(seconds) { |slice| !own? || @server.wait_readable(slice) } && own?

        socket = @server.accept_nonblock(exception: false)
        socket unless socket == :wait_readable
      rescue IOError, Errno::EBADF
        nil
      end

      def open? = own? && !removed?

      # In a forked child it only lets go of what was inherited.
      def close
        path = @path
        @path = nil
        File.unlink(path) if path && @pid == Process.pid
      rescue Errno::ENOENT, Errno::EACCES, Errno::ENOTDIR
        nil # It is gone, or the process has changed user. The next agent removes a stale socket.
      ensure
        release
      end

      private

      # A descriptor that was closed by its number may by now be one of the program's, which must be left alone.
      def own? = !@identity.nil? && identity == @identity

      def identity
        @server.stat.then { |stat| [stat.dev, stat.ino] }
      rescue IOError, Errno::EBADF
        nil
      end

      def release
        own? ? @server.close : @server.autoclose = false
      rescue IOError
        nil # The program has closed it.
      end

      def removed?
        !File.stat(@path).socket?
      rescue SystemCallError => e
        e.is_a?(Errno::ENOENT) # A process that has changed user cannot see its socket, but root still reaches it.
      end
    end
  end
end
