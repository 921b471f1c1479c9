# frozen_string_literal: true

require_relative "tasks/path_template"
require_relative "tasks/mask"
require_relative "tasks/settings"
require_relative "tasks/recorded"
require_relative "tasks/console"
require_relative "tasks/app"
require_relative "tasks/headers"
require_relative "tasks/cookie_jar"
require_relative "tasks/answer"
require_relative "tasks/visit"
require_relative "tasks/requests"
require_relative "tasks/replay"
require_relative "tasks/work"
require_relative "tasks/reading"
require_relative "tasks/scale"
require_relative "tasks/hunt"
require_relative "tasks/reloader"
require_relative "tasks/reloading"
require_relative "tasks/gate"
require_relative "tasks/holdings"
require_relative "tasks/tracer"
require_relative "tasks/boot"

module HeapScope
  # What the rake tasks do. Each gives an exit status.
  module Tasks
    # The task cannot go on, for a reason that its user can put right.
    class BadInput < Error; end

    class << self
      # Returns on success, so that rake goes on to its next task.
      def run(name)
        console = Console.new("heapscope:#{name}")
        status = status_of(console) { perform(name, Settings.new(ENV), console) }
        exit(status) unless status.zero?
      end

      # Runs the user's code. Its failure is bad input.
      def guard(subject)
        yield
      rescue SystemExit => e
        raise BadInput, "#{subject} exited with status #{e.status}" unless e.success?
      rescue SignalException
        raise
      rescue Exception => e # rubocop:disable Lint/RescueException -- a failed assertion is no StandardError
        raise BadInput, "#{subject} raised #{ErrorLine.place(e)}: #{ErrorLine.of(e)}"
      end

      private

      def perform(name, settings, console)
        case name
        when :leaks then ExitStatus.of(Hunt.new(settings, console).run.verdict)
        when :heap then Holdings.new(settings, console).run
        when :boot then Boot.new(settings, console).run
        when :traces then Tracer.new(settings, console).run
        when :baseline then Gate.new(settings, console).record
        when :check then Gate.new(settings, console).check
        end
      end

      # Left to rake, an error would exit with the status that means a leak.
      def status_of(console)
        yield
      rescue SignalException
        raise
      rescue Exception => e # rubocop:disable Lint/RescueException
        give_up(e, console)
      end

      def give_up(error, console)
        begin
          console.warn(complaint(error))
          warn(error.full_message) if ::Rake.application.options.backtrace
        rescue IOError, SystemCallError
          nil # Standard error is closed or full, so only the status is left to say it.
        end
        ExitStatus.of_error(error)
      end

      def complaint(error)
        case error
        when Error, SystemCallError then error.message
        when SystemExit then "the app exited with status #{error.status}"
        else "unexpected #{ErrorLine.cause(error)}; --trace shows more"
        end
      end
    end
  end
end
