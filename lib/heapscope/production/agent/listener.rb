# frozen_string_literal: true

require_relative "entrance"
require_relative "exchange"

module HeapScope
  module AgentLink
    # One process's socket, the thread that accepts on it, and the threads that serve its clients.
    class Listener
      MAX_CLIENTS = 8
      # Seconds to wait when the process is out of descriptors or threads.
      BACK_OFF = 1
      # Seconds between looks at whether the socket is still there, and between tries to make another.
      CHECK_EVERY = 10
      # Seconds for a server that is closing every IO to finish, and for a child that ends at once to do so.
      REOPEN_AFTER = 0.05

      def initialize
        @pid = Process.pid
        @watching = Mutex.new
        @clients = []
        @waiting = Queue.new
        @workers = []
      end

      # A young process's thread makes the socket, after REOPEN_AFTER.
      def start(young:)
        @uid = Process.euid
        @folder = SocketFolder.own
        @entrance = Entrance.new(@folder) unless young
        @thread = OwnThread.keep("agent", -> { @entrance&.close }, wait: !young) { listen }
      ensure
        close unless @thread
      end

      def running? = @pid == Process.pid && @thread.alive?

      # In a forked child it only lets go of what was inherited.
      def stop
        [@thread, *@workers].each(&:stop) if @pid == Process.pid
        close
      end

      private

      def listen
        loop do
          reopen unless @entrance&.open?
          accept
        end
      end

      # A server may close every IO after it forks, as Pitchfork's `close_all_ios!` does, and change user too.
      def reopen
        @entrance&.close
        sleep REOPEN_AFTER
        folder = Process.euid == @uid ? @folder : SocketFolder.own
        Thread.handle_interrupt(Object => :never) { @entrance = Entrance.new(folder) }
      rescue CapabilityError, IOError => e
        warned ||= Guard.log(:warn, "the agent #{trouble}: #{e.message}") || true
        OwnThread.rest(CHECK_EVERY)
        retry
      end

      def trouble = @entrance ? "lost its socket, and keeps trying to make another" : "keeps trying to make its socket"

      def accept
        socket = @entrance.accept(CHECK_EVERY) or return
        @clients.reject!(&:closed?)
        return Exchange.new(socket, @watching).turn_away if @clients.size >= MAX_CLIENTS

        hand_over(socket)
      rescue SystemCallError, ThreadError => e
        socket&.close
        Guard.log(:warn, "the agent could not take a client: #{e.message}")
        OwnThread.rest(BACK_OFF)
      end

      def hand_over(socket)
        @workers.select!(&:alive?)
        @workers << OwnThread.run("agent") { serve } if @workers.size <= @clients.size
        @clients << socket
        @waiting << socket
      end

      # It stays for the next client. On newer Rubies a thread that has ended keeps its stack of 1 MB until the next GC,
      # so a thread for each capture would look like a native leak in an idle process.
      def serve
        loop do
          exchange = Exchange.new(@waiting.pop, @watching)
          Guard.run("the agent") { exchange.run }
          Standstill.lift # This thread will not look at the program again, so another must.
        end
      end

      def close
        @entrance&.close
        @clients.each(&:close)
      end
    end
  end
end
