# frozen_string_literal: true

module HeapScope
  module Tasks
    # A task's output: results on standard output, and warnings and progress on standard error.
    class Console
      ERASE_LINE = "\r\e[K"

      def initialize(task_name)
        @task_name = task_name
        @busy = false
      end

      # One line that the next replaces. Logs and pipes get none.
      def progress(text)
        return if !$stderr.tty? || ENV["TERM"] == "dumb" || HeapScope.config.quiet

        $stderr.write("#{ERASE_LINE}#{@task_name}: #{text}")
        @busy = true
      end

      def say(*lines)
        erase
        $stdout.puts(*lines)
        $stdout.flush
      end

      def warn(text)
        erase
        $stderr.write("#{@task_name}: #{Format.plain(text)}\n")
      end

      private

      def erase
        $stderr.write(ERASE_LINE) if @busy
        @busy = false
      end
    end
  end
end
