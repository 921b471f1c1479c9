# frozen_string_literal: true

module HeapScope
  module Run
    # Passes on the signals that only this process got.
    #
    # The command is in the same process group, so it gets Ctrl-C itself, and a second one would make many programs skip
    # their clean-up. Ruby does not say who sent a signal. So an idle child, the witness, tells which ones came to it too.
    class Relay
      SIGNALS = %w[HUP INT QUIT TERM USR1 USR2 ALRM TTIN TTOU WINCH PWR].filter_map { Signal.list[_1] }.freeze
      # These stop a background job that uses its terminal, and the shell must see that.
      JOB_CONTROL = Signal.list.values_at("TTIN", "TTOU").freeze
      WITNESS_SECONDS = 0.2

      def initialize
        @caught = Queue.new
        @seen = []
        @handlers = {}
      end

      # The block starts the command and gives its pid. Gives its Process::Status.
      def around
        catch_signals
        start_witness
        pid = yield
        forwarder = Thread.new { loop { forward(@caught.pop, pid) } }
        Process.wait2(pid).last
      ensure
        forwarder&.kill&.join
        stop_witness
        @handlers.each { |signal, handler| trap(signal, handler) }
      end

      private

      # The command inherits an ignored signal, as under nohup, only if it stays ignored here.
      def catch_signals
        (SIGNALS - (terminal? ? JOB_CONTROL : [])).each do |signal|
          handler = trap(signal) { @caught << signal }
          handler == "IGNORE" ? trap(signal, handler) : @handlers[signal] = handler
        end
      end

      def terminal? = [$stdin, $stdout, $stderr].any?(&:tty?)

      def start_witness
        @reports, reporter = IO.pipe
        parting, @lifeline = IO.pipe
        @witness = fork { witness(reporter, parting) }
        [reporter, parting].each(&:close)
        @reports.read(1)
      end

      # It has a name of its own, so that a signal to every `heapscope` is not taken for the group's.
      def witness(reporter, parting)
        @lifeline.close
        Process.setproctitle("signal-witness")
        @handlers.each_key { |signal| trap(signal) { reporter.syswrite(signal.chr) } }
        reporter.syswrite("\0")
        parting.read
      ensure
        exit!(0)
      end

      # The command may have forked, but the lifeline closes at `exec`, so none of its processes has it.
      def stop_witness
        [@lifeline, @reports].compact.each(&:close)
        Process.wait(@witness) if @witness
      end

      def forward(signal, pid)
        Process.kill(signal, pid) unless witnessed?(signal)
      rescue Errno::ESRCH, Errno::EPERM
        nil # It has just ended, or has become another user's.
      end

      def witnessed?(signal)
        until (index = @seen.index(signal))
          byte = IO.select([@reports], nil, nil, WITNESS_SECONDS) && @reports.getbyte # rubocop:disable Lint/IncompatibleIoSelectWithFiberScheduler
          byte ? @seen << byte : (return false)
        end
        @seen.delete_at(index)
      end
    end
  end
end
