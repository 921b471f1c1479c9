# frozen_string_literal: true

require_relative "../attach"
require_relative "no_agent"
require_relative "outside"
require_relative "socket_folder"

module HeapScope
  module AgentLink
    # A process is another user's, and this one is not root.
    class Foreign < CapabilityError; end

    # A process as a client sees it. It may be another user's, or in a container where it has another pid and /tmp.
    class Target
      TURN_ON = "The agent starts with `config.heapscope.agent = true` in Rails, or `HeapScope::Agent.start`. If the " \
                "process has #{SocketFolder::VARIABLE} set, set the same here.".freeze

      # A busy child's agent waits for the GVL a few times before it listens.
      YOUNG_SECONDS = 2
      # The unit of a process's start in /proc.
      TICKS_A_SECOND = 100

      # With `attach`, a process that has no agent is attached to.
      def initialize(pid, attach: false)
        @pid = pid
        @attach = attach
      end

      # A socket whose other end is that process.
      def connect
        check_process
        await_agent
        socket = folders.lazy.filter_map { |folder| genuine(folder.connect(inner_pid)) }.first
        socket || (@attach ? Attach.connect(@pid) : refuse)
      rescue Errno::EAGAIN
        raise CapabilityError, "process #{@pid} takes no connections; it may be stopped"
      end

      # The pids of the processes under it, at any depth, that can be asked now.
      def descendants
        check_process
        Native::Family.descendants(@pid).select { |pid| Target.new(pid, attach: @attach).reachable? }
      end

      def reachable? = await_agent || (@attach && Attach.ruby?(@pid))
      def outside = Outside.of(status_text)

      def check_process
        Process.kill(0, @pid)
        nil
      rescue Errno::ESRCH, RangeError
        raise SnapshotError, "there is no process #{@pid}"
      rescue Errno::EPERM
        raise Foreign, "process #{@pid} is another user's. Run this as that user, or as root."
      end

      protected

      def agent? = folders.any? { |folder| File.socket?(folder.socket_path(inner_pid)) }

      private

      # Whether it has one. A new child of a process that has one may be about to.
      def await_agent
        sleep 0.02 until (found = agent?) || !young? || !Target.new(status("PPid").first).agent?
        found
      end

      def young?
        state, *, ticks = ProcFiles.read(@pid, "stat").rpartition(")").last.split.first(20)
        return false if ticks.nil? || state == "Z"

        (Process.clock_gettime(Process::CLOCK_BOOTTIME) - (ticks.to_f / TICKS_A_SECOND)).abs < YOUNG_SECONDS
      end

      def refuse = raise(NoAgent.new(@pid, outside, advice))

      # Nil if attaching would work.
      def advice
        pids = descendants
        return "Give one of its descendants that has the agent: #{pids.join(", ")}." if pids.any?

        obstacle = Attach.obstacle(@pid) or return
        pids = Target.new(@pid, attach: true).descendants
        return "Give one of its Ruby descendants, with --attach: #{pids.join(", ")}." if pids.any?

        "It cannot be attached to: #{obstacle}. #{TURN_ON}"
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

      def status(field) = status_text[/^#{field}:(.*)/, 1].to_s.split.map(&:to_i)

      def status_text = ProcFiles.read(@pid, "status")
    end
  end
end
