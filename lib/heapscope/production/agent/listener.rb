# frozen_string_literal: true

require_relative "exchange"
require_relative "socket_folder"

module HeapScope
  module AgentLink
    # One process's socket, the thread that accepts on it, and the threads that serve its clients.
    class Listener
      MAX_CLIENTS = 8
      # Seconds to wait when the process is out of descriptors or threads.
      BACK_OFF = 1

      # A capture does not enter instances of heapscope's classes, so these threads are never growth.
      class OwnThread < Thread; end

      def initialize
        @pid = Process.pid
        @capturing = Mutex.new
        @clients = []
        @waiting = Queue.new
        @workers = []
      end

      def start
        @server = SocketFolder.own.listen
        @path = @server.path
        started = Queue.new
        @thread = background { listen(started) }
        started.pop
      ensure
        close unless @thread
      end

      def running? = @pid == Process.pid && @thread.alive?

      # In a forked child it only lets go of what was inherited.
      def stop
        [@thread, *@workers].each { |thread| thread.kill.join } if @pid == Process.pid
        close
      end

      private

      # A thread inherits its creator's interrupt mask, and a masked one would keep the process from exiting.
      def background(&work)
        OwnThread.new do
          Thread.current.name = "heapscope-agent"
          Thread.current.thread_variable_set(:fork_safe, true) # Or Puma warns of it.
          Thread.handle_interrupt(Object => :immediate) { Guard.run("the agent") { work.call } }
        end
      end

      # Ruby kills this thread as the process exits, which removes the socket.
      def listen(started)
        started.close
        loop { accept }
      ensure
        stop_listening
      end

      def accept
        socket = @server.accept
        @clients.reject!(&:closed?)
        return Exchange.new(socket, @capturing).turn_away if @clients.size >= MAX_CLIENTS

        @workers.select!(&:alive?)
        @workers << background { serve } if @workers.size <= @clients.size
        @clients << socket
        @waiting << socket
      rescue SystemCallError, ThreadError => e
        socket&.close
        Guard.log(:warn, "the agent could not take a client: #{e.message}")
        sleep BACK_OFF
      end

      # It stays for the next client. On newer Rubies a thread that has ended keeps its stack of 1 MB until the next GC,
      # so a thread for each capture would look like a native leak in an idle process.
      def serve
        loop do
          exchange = Exchange.new(@waiting.pop, @capturing)
          Guard.run("the agent") { exchange.run }
        end
      end

      def close
        stop_listening
        @clients.each(&:close)
      end

      def stop_listening
        path = @path
        @path = nil
        File.unlink(path) if path && @pid == Process.pid
      rescue Errno::ENOENT, Errno::EACCES
        nil # It is gone, or the process has changed user. The next agent removes a stale socket.
      ensure
        @server&.close
      end
    end
  end
end
