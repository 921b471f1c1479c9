# frozen_string_literal: true

module HeapScope
  module Tune
    # The user's server under one recipe, from its start until none of its processes is left.
    class Server
      PROBE = "heapscope/integrations/tune/probe"
      POLL_SECONDS = 0.05
      # A server that does nothing for this long is not booting any more.
      IDLE_SECONDS = 15
      STOP_SECONDS = 5
      LAST_LINES = 8
      # The server has its log as this descriptor too. A daemon that has left the family is known by that.
      MARK = 19
      # It kills what is left of the server when its input ends, which happens however this process dies.
      KEEPER = <<~SH.freeze
        read -r group && { read -r _ || kill -s KILL -- "-$group"; }
        for process in /proc/[0-9]*; do [ "$process/fd/#{MARK}" -ef "$1" ] && kill -s KILL "${process#/proc/}"; done
      SH

      attr_reader :port, :folder

      # `folder` is new, and is shared with the probe.
      def initialize(words, recipe, folder)
        @words = words
        @recipe = recipe
        @folder = folder
        @port = TCPServer.open(Loopback::ADDRESS, 0) { _1.addr[1] }
      end

      # Yields once the server listens.
      def run(deadline)
        start
        @listened = await_port(deadline)
        yield
      ensure
        stop
      end

      def footprint = @waiter.alive? ? Footprint.of(@pid) : raise(Lab::Out, "the server #{ending}")

      # The end of what it printed if it did not come up, less backtraces. A log of requests would have their values.
      def last_words
        @listened ? [] : Format.utf8(File.binread(log)).lines(chomp: true).grep_v(/\A\s*(from |\z)/).last(LAST_LINES)
      end

      private

      def log = File.join(folder, "log")

      def start
        @recipe.files.each { |name, text| File.write(File.join(folder, name), text) }
        @keeper = IO.popen(["/bin/sh", "-c", KEEPER, "keeper", log], "w", pgroup: true, %i[out err] => File::NULL)
        @pid = Process.spawn(environment, [@words.first, @words.first], *@words.drop(1),
                             pgroup: true, in: File::NULL, [:out, :err, MARK] => [log, "w"])
        @keeper.puts(@pid)
        @waiter = Process.detach(@pid)
      rescue SystemCallError => e
        raise Tasks::BadInput, "cannot run #{@words.first}: #{ErrorLine.cause(e)}"
      end

      def environment
        given = @recipe.environment
        own = { "PORT" => port.to_s, "HEAPSCOPE_TUNE" => folder, "HEAPSCOPE_TUNE_SIGNAL" => Facts::SIGNAL.to_s }
        given.merge(own, RubyOptions.requiring(PROBE, ENV.to_h.merge(given)))
      end

      def await_port(deadline)
        busy = Hash.new { |times, cpu_seconds| times[cpu_seconds] = Clock.now }
        until listens?
          sleep POLL_SECONDS
          raise Lab::OutOfTime if Clock.now > deadline
          next if Clock.now - busy[footprint.processes.sum(&:cpu_seconds).floor] < IDLE_SECONDS

          raise Lab::Out, "the server did nothing for #{IDLE_SECONDS} seconds without listening on 127.0.0.1:$PORT"
        end
        true
      end

      def listens?
        TCPSocket.open(Loopback::ADDRESS, port) { _1.local_address.ip_port != port } # A socket can reach itself.
      rescue SystemCallError
        false
      end

      def ending
        status = @waiter.value
        return "was ended by SIG#{Signal.signame(status.termsig)}" if status.signaled?

        "exited with status #{status.exitstatus}#{", and must stay in the foreground" if status.success?}"
      end

      # It is asked first, so that it removes its pid file. Some of its processes may have groups of their own.
      def stop
        %w[TERM KILL].reduce([]) do |known, name|
          signal(name, pids = living(known | processes))
          deadline = Clock.now + STOP_SECONDS
          sleep POLL_SECONDS until Clock.now > deadline || (pids = living(pids)).empty?
          pids
        end
      ensure
        @keeper&.close
      end

      def processes
        marked = FilePath.glob("[0-9]*", "/proc").select { File.identical?("#{_1}/fd/#{MARK}", log) }
        marked.map { File.basename(_1).to_i } | (@waiter&.alive? ? [@pid, *Native::Family.descendants(@pid)] : [])
      end

      def living(pids) = pids.select { ProcFiles.read(_1, "status").match?(/^State:\s+[^ZX\s]/) }

      def signal(name, pids)
        pids.each do |pid|
          Process.kill(name, pid)
        rescue Errno::ESRCH, Errno::EPERM
          nil # It has just ended, or has become another user's.
        end
      end
    end
  end
end
