# frozen_string_literal: true

require_relative "socket_folder"

module HeapScope
  module AgentLink
    # A process as a client sees it. It may be another user's, or in a container where it has another pid and /tmp.
    class Target
      TURN_ON = "Turn it on with `config.heapscope.agent = true` in Rails, or `HeapScope::Agent.start`, and restart " \
                "the process. If it has #{SocketFolder::VARIABLE} set, set the same here.".freeze

      # How Puma, Unicorn and Pitchfork begin their titles. A title has only the room that the command line had, so its
      # end may be cut off.
      MASTER = /\Apuma \d|\A\S+ (master|monitor)\b/n
      WORKER = /\Apuma: cluster|\A\S+ (\(\S+\) )?worker\b/n

      def initialize(pid)
        @pid = pid
      end

      # A socket whose other end is that process.
      def connect
        check_process
        refuse_master
        socket = folders.lazy.filter_map { |folder| genuine(folder.connect(inner_pid)) }.first
        socket || raise(CapabilityError, "process #{@pid} has no agent. #{TURN_ON}")
      rescue Errno::EAGAIN
        raise CapabilityError, "process #{@pid} takes no connections; it may be stopped"
      end

      # The pids of its workers now, if it is a master. Every fork of a process with an agent has one too, so such a
      # process is a master only if the titles say so. Without one, it stands for the nearest agents under it.
      def workers
        check_process
        return title.match?(MASTER) ? titled_workers : [] if agent?

        titled = titled_workers
        titled.any? ? titled : nearest_agents(process_tree)
      end

      protected

      def agent? = folders.any? { |folder| File.socket?(folder.socket_path(inner_pid)) }

      def nearest_agents(tree)
        tree.fetch(@pid, []).flat_map { |pid| Target.new(pid).then { _1.agent? ? [pid] : _1.nearest_agents(tree) } }
      end

      private

      def refuse_master
        pids = title.start_with?("puma ") ? titled_workers : []
        return if pids.empty?

        raise CapabilityError, "process #{@pid} is a Puma master, which serves no requests. " \
                               "Give one of its workers: #{pids.join(", ")}."
      end

      def check_process
        Process.kill(0, @pid)
      rescue Errno::ESRCH, RangeError
        raise SnapshotError, "there is no process #{@pid}"
      rescue Errno::EPERM
        raise CapabilityError, "process #{@pid} is another user's. Run this as that user, or as root."
      end

      # A worker may fork other workers. Its helpers keep its title.
      def titled_workers(parent = @pid, tree = process_tree)
        tree.fetch(parent, []).flat_map do |pid|
          [*(pid if title(pid).match?(WORKER) && title(pid) != title(parent)), *titled_workers(pid, tree)]
        end
      end

      # Each pid with its children's.
      def process_tree
        pids = File.directory?("/proc/self") ? Dir.children("/proc").grep(/\A\d+\z/).map(&:to_i).sort : []
        pids.group_by { |pid| status("PPid", pid).first }
      end

      def title(pid = @pid) = read(pid, "cmdline")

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
