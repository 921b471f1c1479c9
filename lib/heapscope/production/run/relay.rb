# frozen_string_literal: true

module HeapScope
  module Run
    # Passes on the signals that only this process got.
    #
    # The command is in the same process group, so it gets Ctrl-C itself, and a second one would make many programs skip
    # their clean-up. Ruby does not say who sent a signal. So an idle child, the witness, tells which it got too.
    class Relay
      SIGNALS = %w[HUP INT QUIT TERM USR1 USR2 ALRM TTIN TTOU WINCH PWR].filter_map { Signal.list[_1] }.freeze
      # These stop a background job that uses its terminal, and the shell must see that.
      JOB_CONTROL = Signal.list.values_at("TTIN", "TTOU").freeze
      # A supervisor may signal each process in turn, so the witness gets this long to have its own.
      TURN_SECONDS = 0.2
      # Only a witness that has been stopped takes this long to answer.
      ANSWER_SECONDS = 10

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
        questions, @asker = IO.pipe
        @witness = fork { witness(reporter, questions) }
        [reporter, questions].each(&:close)
        @reports.read(1)
      end

      # It writes the number of each signal, and a zero when it is ready and when it is asked. It has a name of its own,
      # so that a signal to every `heapscope` is not taken for the group's.
      def witness(reporter, questions)
        @asker.close
        Process.setproctitle("signal-witness")
        @handlers.each_key { |signal| trap(signal) { reporter.syswrite(signal.chr) } }
        loop { reporter.syswrite("\0") && questions.readbyte }
      ensure
        exit!(0)
      end

      # The command may have forked, but the pipe closes at `exec`, so none of its processes has it.
      def stop_witness
        [@asker, @reports].compact.each(&:close)
        Process.wait(@witness) if @witness
      end

      # A command that has left the group gets none of the group's signals by itself.
      def forward(signal, pid)
        was_shared = witnessed?(signal) || (sleep(TURN_SECONDS) && witnessed?(signal))
        Process.kill(signal, pid) unless was_shared && Process.getpgid(pid) == Process.getpgrp
      rescue Errno::ESRCH, Errno::EPERM
        nil # It has just ended, or has become another user's.
      end

      # The witness takes its signals before it answers, however long it has to wait for a core.
      def witnessed?(signal)
        @asker.syswrite("?")
        while (byte = next_report)&.positive?
          @seen << byte
        end
        @seen.index(signal)&.then { @seen.delete_at(_1) }
      rescue Errno::EPIPE
        nil # It has been killed.
      end

      def next_report = IO.select([@reports], nil, nil, ANSWER_SECONDS) && @reports.getbyte
    end
  end
end
