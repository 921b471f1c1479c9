# frozen_string_literal: true

require "fileutils"

module Soak
  # A stall, a crash or a wrong answer.
  class Trouble < StandardError; end

  # Seconds. Everything that is waited for takes a few at most, so only a stall reaches this on a busy machine.
  STALL_LIMIT = 180

  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Its error is raised by `join` and `value`, and not printed.
  def self.thread
    Thread.new do
      Thread.current.report_on_exception = false
      yield
    end
  end

  # A server whose log and processes are checked whenever it is waited for.
  class Service < Servers::Server
    ALARM = /^.*(?:\[BUG\]|panicked at|reaped unknown child process|terminated with exception).*/
    BOOTED = /\(PID: (\d+)\) booted/

    # `processes` is how many will say that they have booted.
    def initialize(command, env:, dir:, processes: 0)
      FileUtils.mkdir_p(dir)
      log = File.join(dir, "server.log")
      File.write(File.join(dir, "earlier.log"), File.binread(log), mode: "ab") if File.exist?(log)
      super(command, env:, dir:, port: nil)
      @boots = processes
    end

    def name = File.basename(dir)
    def output = super.scrub
    def port = Integer(output[%r{Listening on http://127\.0\.0\.1:(\d+)}, 1])
    def booted = output.scan(BOOTED).flatten.map(&:to_i)
    def await_boot = await("its boot") { booted.size == @boots }

    # Sends a signal after which so many processes boot.
    def restart(name, target, processes:)
      @boots += processes
      signal(name, target)
      await_boot
    end

    def await(what, limit: STALL_LIMIT)
      deadline = now + limit
      loop do
        check
        value = yield
        return value if value
        raise Trouble, "#{name} stalled: #{what} took over #{limit} s" if now > deadline

        sleep 0.03
      end
    end

    def check
      alarm = output[ALARM]
      raise Trouble, "#{name} logged: #{alarm}" if alarm
      raise Trouble, "#{name} replaced a worker that ended by itself" if booted.size > @boots
      raise Trouble, "#{name} ended by itself: #{ending}: #{output.lines.last}" unless @stopping || @waiter.alive?
    end

    # Asks it to stop, and gives its exit status.
    def finish
      @stopping = true
      signal(:TERM, pid)
      await("its stop") { !@waiter.alive? }
      check
      ending
    end

    # Each process of the app logs its threads' backtraces, if it still can.
    def log_threads = (signal(:PWR, -pid) unless @killed)

    def kill
      signal(:KILL, -pid) unless @killed
      @killed = true
      @waiter.join
    end

    private

    def ending = @waiter.value.to_s.sub(/pid \d+ /, "")
  end
end
