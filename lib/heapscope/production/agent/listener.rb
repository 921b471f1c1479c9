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
      # Seconds for a server that is closing every IO to finish.
      REOPEN_AFTER = 0.05

      def initialize = reset

      def start
        @uid = Process.euid
        @folder = SocketFolder.own
        @entrance = Entrance.new(@folder)
        @thread = OwnThread.keep("agent", -> { @entrance.close }) { listen }
      ensure
        close unless @thread
      end

      def running? = @pid == Process.pid && !@thread.nil? && @thread.alive?

      # The program may soon reuse the inherited descriptors' numbers. Root may change user, and lose a chosen folder.
      def put_off
        close
        reset
        !(Process.euid.zero? && SocketFolder.chosen_path)
      end

      def resume = start

      # In a forked child it only lets go of what was inherited.
      def stop
        [*@thread, *@workers].each(&:stop) if @pid == Process.pid
        close
      end

      private

      def reset
        @thread = @entrance = nil
        @watching = Mutex.new
        @clients = []
        @waiting = Queue.new
        @workers = []
        @pid = Process.pid
      end

      def listen
        loop do
          accept
          reopen unless @entrance.open?
        end
      end

      # A server may close every IO after it forks, as Pitchfork's `close_all_ios!` does, and change user too.
      def reopen
        @entrance.close
        sleep REOPEN_AFTER
        folder = Process.euid == @uid ? @folder : SocketFolder.own
        Thread.handle_interrupt(Object => :never) { @entrance = Entrance.new(folder) }
      rescue CapabilityError, IOError => e
        warned ||= Guard.log(:warn, "the agent lost its socket, and keeps trying to make another: #{e.message}") || true
        OwnThread.rest(CHECK_EVERY)
        retry
      end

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
