# frozen_string_literal: true

module Bench
  module Interfaces
    # Runs heapscope as its users do, in a folder. Each call gives the CPU seconds of all the processes that it took.
    class Shell
      class Failure < StandardError; end

      ROOT = File.expand_path("../..", __dir__)
      RUBY = [RbConfig.ruby, "-I", "#{ROOT}/lib"].freeze
      # A row that takes more than this is far from linear, and need not be waited for.
      MOST_SECONDS = 60
      # No leak, a leak, and no answer.
      VERDICTS = [0, 1, 3].freeze

      def initialize(folder)
        @folder = folder
      end

      def heapscope(*words, **options) = run("#{ROOT}/exe/heapscope", *words, statuses: VERDICTS, **options)
      def rake(task, *settings) = run("-rrake", "-e", "Rake.application.run", task, *settings, statuses: VERDICTS)
      def ruby(source, *arguments) = run("-rheapscope", "-e", source, *arguments, statuses: [0])

      # Yields the pid of a program that has run `source`. What the program spends meanwhile is added to the result.
      def serving(source)
        IO.popen([*RUBY, "-e", "#{source}\nputs; $stdout.flush; $stdin.read"], "r+", chdir: @folder) do |program|
          program.gets or raise Failure, "this program did not start:\n#{source}"
          before = spent(program.pid)
          yield(program.pid.to_s) + spent(program.pid) - before
        end
      end

      private

      def run(*arguments, statuses:, saying: "")
        before = waited
        log = File.join(@folder, "output.txt")
        system(*RUBY, *arguments, chdir: @folder, in: File::NULL, %i[out err] => log, rlimit_cpu: MOST_SECONDS)
        seconds = waited - before
        has_worked = statuses.include?(Process.last_status.exitstatus) && File.binread(log).include?(saying)
        return seconds if has_worked || seconds > MOST_SECONDS - 1

        raise Failure, "#{arguments.join(" ")[0, 300]}: #{Process.last_status}\n#{File.read(log, 1000)}"
      end

      def waited = Process.times.then { _1.cutime + _1.cstime }

      # With its children that have ended.
      def spent(pid) = File.read("/proc/#{pid}/stat").split[13, 4].sum(&:to_f) / Etc.sysconf(Etc::SC_CLK_TCK)
    end
  end
end
