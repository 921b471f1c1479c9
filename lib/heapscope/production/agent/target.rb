# frozen_string_literal: true

require_relative "socket_folder"

module HeapScope
  module AgentLink
    # A process as a client sees it. It may be another user's, or in a container where it has another pid and /tmp.
    class Target
      TURN_ON = "Turn it on with `config.heapscope.agent = true` in Rails, or `HeapScope::Agent.start`, and restart " \
                "the process. If it has #{SocketFolder::VARIABLE} set, set the same here.".freeze

      def initialize(pid)
        @pid = pid
      end

      # A socket whose other end is that process.
      def connect
        check_process
        socket = folders.lazy.filter_map { |folder| genuine(folder.connect(inner_pid)) }.first
        socket || raise(CapabilityError, "process #{@pid} has no agent. #{TURN_ON}")
      rescue Errno::EAGAIN
        raise CapabilityError, "process #{@pid} takes no connections; it may be stopped"
      end

      private

      def check_process
        Process.kill(0, @pid)
        workers = puma_workers
        return if workers.empty?

        raise CapabilityError, "process #{@pid} is a Puma master, which serves no requests. " \
                               "Give one of its workers: #{workers.join(", ")}."
      rescue Errno::ESRCH, RangeError
        raise SnapshotError, "there is no process #{@pid}"
      rescue Errno::EPERM
        raise CapabilityError, "process #{@pid} is another user's. Run this as that user, or as root."
      end

      def puma_workers
        return [] unless read(@pid, "cmdline").start_with?("puma ")

        # A title has only the room that the command line had, so its end may be cut off.
        Dir.children("/proc").grep(/\A\d+\z/).map(&:to_i).sort.select do |pid|
          read(pid, "cmdline").start_with?("puma: cluster") && status("PPid", pid) == [@pid]
        end
      end

      def folders
        uid = status("Uid")[1] || Process.euid
        path = SocketFolder.chosen_path || SocketFolder.default_path(uid)
        ["/proc/#{@pid}/root", ""].map { |root| SocketFolder.new(root + path, uid) }
      end

      # Linux says who listens, or 0 if that process is outside this pid namespace.
      def genuine(socket)
        return socket unless socket && RUBY_PLATFORM.include?("linux")

        [@pid, 0].include?(socket.getsockopt(:SOCKET, :PEERCRED).data.unpack1("i")) ? socket : socket.close
      end

      def inner_pid = status("NSpid").last || @pid

      def status(field, pid = @pid) = read(pid, "status")[/^#{field}:(.*)/, 1].to_s.split.map(&:to_i)

      # Empty without /proc, or once the process has gone.
      def read(pid, name)
        File.binread("/proc/#{pid}/#{name}")
      rescue Errno::ENOENT, Errno::ESRCH, Errno::EACCES, Errno::EPERM
        ""
      end
    end
  end
end
