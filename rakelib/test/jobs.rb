# frozen_string_literal: true

require "etc"
require "tempfile"

module TestRun
  # Runs commands side by side, and prints each one's output whole as it ends. One's failure does not stop the others.
  class Jobs
    Result = Struct.new(:name, :passed, :seconds) do
      def to_s = "#{name.ljust(36)}#{seconds.to_s.rjust(5)} s  #{passed ? "passed" : "FAILED"}"
    end

    # The specs spend about a third of their time waiting for servers and clocks.
    AT_ONCE = Etc.nprocessors + 1

    # `commands` has the arguments of `system` by name. They start in that order.
    def initialize(commands)
      @commands = commands
      @printing = Mutex.new
    end

    # Whether all passed.
    def run
      require "parallel"
      results = Parallel.map(@commands, in_threads: AT_ONCE) { |name, command| run_one(name, command) }
      puts "", results.map(&:to_s)
      results.all?(&:passed)
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def run_one(name, command)
      Tempfile.create("heapscope-job") do |log|
        started = now
        passed = system(*command, in: File::NULL, %i[out err] => log)
        @printing.synchronize { $stdout.tap { _1.puts("\n== #{name}", File.binread(log)) }.flush }
        Result.new(name, passed, (now - started).round)
      end
    end
  end
end
