# frozen_string_literal: true

require_relative "agent/protocol"

module HeapScope
  # Records which lines and sources make a live process's objects, and saves that with its captures. See docs/vm.md.
  #
  #   lines = Lines.new
  #   lines.record
  #   sleep 10
  #   File.open("worker.heap", "wb") { |file| lines.capture(file) }
  #   lines.stop
  class Lines
    # Another capture of this process is under way, so a later try may work.
    class Busy < CapabilityError; end

    CAPTURING = Mutex.new
    private_constant :CAPTURING

    # Every capture of a live process goes through here, one at a time. Gives the seconds that the process paused.
    def self.send_to(io, only_memory: false, in_process: false, native: nil, libraries: true)
      GraphWalk.permit!("--in-process") if in_process && !only_memory
      raise Busy, "another capture is under way; try again shortly" unless CAPTURING.try_lock

      limits = [AgentLink::Protocol::TIME_LIMIT, AgentLink::Protocol::STALL_LIMIT]
      known = only_memory ? [nil, []] : [(LibraryPaths.libraries if libraries), Bounds::Growing.readings]
      Native::Agent.send_to(io.flush.fileno, only_memory, in_process, limits, native, known)
    ensure
      CAPTURING.unlock if CAPTURING.owned?
    end

    # If it is `eager`, it samples malloc from its first capture on, and otherwise only while native memory is suspect.
    # Captures that nobody will save can do without their `libraries`.
    def initialize(eager: false, libraries: true)
      @eager = eager
      @libraries = libraries
    end

    # Opens a window, unless one is open. If the hook is refused, the next heap says why.
    def record = native.record

    # Drops the open window.
    def pause = @native&.pause

    # Writes a saved heap to a socket or a file, and closes the window. Gives the seconds that the process paused. A
    # file's failure is a SystemCallError. After Busy, the window is still open.
    def capture(io, in_process: false)
      Lines.send_to(io, in_process:, native:, libraries: @libraries)
    rescue Error => e
      pause unless e.is_a?(Busy)
      raise
    end

    # Removes the hook, frees the tables and puts malloc back. It starts afresh if it is used again.
    def stop
      @native&.stop
      @native = nil
    end

    private

    def native = @native ||= Native::Lines.new(LibraryPaths.prefixes, LibraryPaths.abbreviations, @eager)
  end
  private_constant :Lines
end
