# frozen_string_literal: true

require_relative "service"

module Soak
  # Keeps running heapscope's commands against the watched side's agents, from one thread for each server.
  class Operator
    include Subprocess

    COMMANDS = %w[capture memory leaks].freeze
    HEAPSCOPE = [RbConfig.ruby, File.join(Subprocess::ROOT, "exe/heapscope")].freeze
    # The recorder was there first.
    BUSY = /another capture is under way/

    # The block is told of each command that did its work.
    def initialize(side, env, rest:, &done)
      @side = side
      @env = env
      @rest = rest
      @done = done
      @steady = Object.new # A new one after each restart, and nil during it.
      @threads = %i[puma sidekiq].map { |server| Soak.thread { COMMANDS.cycle { insist(server, _1) } } }
    end

    # Raises what a command has met.
    def check = @threads.each { _1.join(0) }

    # A command that is under way goes on during the block, and may fail.
    def excusing
      @steady = nil
      yield.tap { @steady = Object.new }
    end

    def stop
      @threads.each(&:kill)
      sleep 0.01 while @threads.any?(&:alive?)
    end

    private

    def insist(server, command)
      sleep 0.3 until attempt(server, command)
      @done.call("#{server}: heapscope #{command}")
      sleep @rest
    end

    def attempt(server, command)
      return false unless (steady = @steady)

      service = @side.public_send(server)
      arguments = arguments(command, service, server == :puma ? @side.workers.sample : service.pid)
      result = run_command(*HEAPSCOPE, command, *arguments, env: @env, chdir: service.dir, timeout: 2 * STALL_LIMIT)
      return true if answered?(command, result)
      return false if excused?(result, restarted: steady != @steady)

      raise Trouble, "heapscope #{command} #{arguments.join(" ")} failed for #{server}: #{result}"
    rescue Subprocess::Failure => e
      raise Trouble, e.message
    end

    def arguments(command, service, worker)
      { "capture" => [worker, "-o", "saved.heap"], "memory" => [worker],
        "leaks" => ["--pid", service.pid, "--every", @rest.clamp(1..), "--samples", 3] }.fetch(command).map(&:to_s)
    end

    def excused?(result, restarted:) = result.status.exited? && (restarted || result.stderr.match?(BUSY))

    # `leaks` has a status for each verdict.
    def answered?(command, result)
      (command == "leaks" ? [0, 1, 3] : [0]).include?(result.status.exitstatus) && !result.stdout.empty?
    end
  end
end
