# frozen_string_literal: true

require_relative "protocol"

# The agent's sockets.
module HeapScope
  # io/wait is a gem, which a Gemfile may want in another version. From Ruby 3.2, IO can wait without it.
  Library.load("socket", *("io/wait" unless IO.method_defined?(:wait_readable)))

  module AgentLink
    # One user's private folder, with a socket for each process that has an agent.
    class SocketFolder
      VARIABLE = "HEAPSCOPE_AGENT_DIR"
      # What macOS allows. Linux allows four more.
      MAX_PATH_BYTES = 103
      SOCKET_NAME = /\Aagent-(\d{1,9})\.sock\z/

      # TMPDIR plays no part, because a client's is seldom the server's.
      def self.default_path(uid) = "/tmp/heapscope-#{uid}"
      def self.chosen_path = ENV.fetch(VARIABLE, "").then { |path| FilePath.absolute(path) unless path.empty? }
      def self.own = new(chosen_path || default_path(Process.euid), Process.euid)

      attr_reader :path

      def initialize(path, uid)
        @path = path
        @uid = uid
      end

      def socket_path(pid) = File.join(path, "agent-#{pid}.sock")

      # A listening socket for this process.
      def listen
        name = socket_path(Process.pid)
        refuse("a socket's path may have only #{MAX_PATH_BYTES} bytes") if name.bytesize > MAX_PATH_BYTES
        create
        check!
        remove_stale
        UNIXServer.new(name)
      rescue SystemCallError => e
        refuse(ErrorLine.cause(e))
      end

      # A connection to the process's agent, or nil if nothing listens.
      def connect(pid)
        return unless File.socket?(socket_path(pid))

        check!
        with_short_path(socket_path(pid)) { |name| dial(name) }
      end

      private

      def create
        Dir.mkdir(path, 0o700)
      rescue Errno::EEXIST
        nil # It is checked next.
      end

      def check!
        stat = File.lstat(path)
        refuse("it is #{stat.symlink? ? "a symbolic link" : "not a folder"}") unless stat.directory?
        refuse("it belongs to user #{stat.uid}, not #{@uid}") unless stat.uid == @uid
        refuse("its mode is #{format("%04o", stat.mode & 0o777)}, not 0700") if stat.mode.anybits?(0o077)
      end

      def refuse(reason)
        raise CapabilityError, "cannot use #{Format.plain(path)} for the agent's socket: #{reason}. " \
                               "#{VARIABLE} names another folder."
      end

      # A live pid may be about to listen, and a pid that is unknown here may be another container's. So both are asked.
      def remove_stale
        Dir.each_child(path) do |name|
          pid = name.b[SOCKET_NAME, 1]&.to_i
          File.unlink(socket_path(pid)) if pid && (pid == Process.pid || !alive?(pid)) && !answers?(pid)
        rescue Errno::ENOENT
          next # Another worker has just removed it.
        end
      end

      def alive?(pid)
        Process.kill(0, pid).positive?
      rescue Errno::ESRCH, Errno::EPERM
        false
      end

      def answers?(pid)
        !connect(pid)&.tap(&:close).nil?
      rescue Errno::EAGAIN
        true
      end

      # The way through /proc/PID/root can be longer than a socket's path may be.
      def with_short_path(name)
        return yield name if name.bytesize <= MAX_PATH_BYTES

        Dir.open(path) { |folder| yield "/proc/self/fd/#{folder.fileno}/#{File.basename(name)}" }
      end

      def dial(name)
        socket = Socket.new(:UNIX, :STREAM)
        socket.connect_nonblock(Socket.sockaddr_un(name))
        connected = socket
      rescue Errno::ECONNREFUSED, Errno::ENOENT
        nil
      ensure
        socket&.close unless connected
      end
    end
  end
end
