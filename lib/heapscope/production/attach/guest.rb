# frozen_string_literal: true

require_relative "../agent/exchange"
require_relative "guest_socket"

module HeapScope
  # Serves one connection in a process that a command has attached to, as the agent would, and then leaves.
  class Guest
    WATCHING = Mutex.new
    @present = []

    class << self
      # The extension calls it with both ends of a new socket, and with a Proc to call at the end.
      def open(ours, theirs, ended)
        guest = new(GuestSocket.new(ours, theirs), ended)
        @present << guest
        Standstill.excuse_next
        thread = OwnThread.run("guest") do
          guest.serve
        ensure
          Thread.handle_interrupt(Object => :never) { dismiss(guest) }
        end
      ensure
        dismiss(guest) if guest && !thread
      end

      # The extension calls it in a child that the app has forked meanwhile, where the guests' threads are gone.
      def after_fork
        Guard.run("Leaving a forked child") do
          @present.reject(&:here?).each { |guest| dismiss(guest) }
          Standstill.dismiss(Thread.current)
        end
      end

      private

      def dismiss(guest) = @present.delete(guest)&.leave
    end

    def initialize(socket, ended)
      @pid = Process.pid
      @socket = socket
      @ended = ended
      @exchange = AgentLink::Exchange.new(socket, WATCHING)
    end

    def here? = @pid == Process.pid
    def serve = @exchange.run

    def leave
      @exchange.stop_recording
      Native::Attach.withdraw
      @socket.close
    ensure
      @ended.call
    end
  end
  private_constant :Guest
end
