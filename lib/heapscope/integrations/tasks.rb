# frozen_string_literal: true

require_relative "tasks/settings"
require_relative "tasks/console"
require_relative "tasks/app"
require_relative "tasks/headers"
require_relative "tasks/cookie_jar"
require_relative "tasks/answer"
require_relative "tasks/visit"
require_relative "tasks/requests"
require_relative "tasks/replay"
require_relative "tasks/work"
require_relative "tasks/hunt"
require_relative "tasks/reloader"
require_relative "tasks/reloading"
require_relative "tasks/gate"
require_relative "tasks/holdings"
require_relative "tasks/tracer"

module HeapScope
  # What the rake tasks do. Each gives an exit status.
  module Tasks
    # The task cannot go on, for a reason that its user can put right.
    class BadInput < Error; end

    BAD_INPUT = 2
    STATUS = { healthy: 0, leaking: 1, inconclusive: 3 }.freeze

    class << self
      # Returns on success, so that rake goes on to its next task.
      def run(name)
        console = Console.new("heapscope:#{name}")
        status = perform(name, Settings.new(ENV), console)
        exit(status) unless status.zero?
      end

      # Runs the user's code. Left to rake, its failure would exit with the status that means a leak.
      def guard(subject)
        yield
      rescue SystemExit => e
        raise BadInput, "#{subject} exited with status #{e.status}" unless e.success?
      rescue StandardError, ScriptError, SystemStackError => e
        raise BadInput, "#{subject} raised #{ErrorLine.place(e)}: #{ErrorLine.of(e)}"
      end

      private

      def perform(name, settings, console)
        case name
        when :leaks then leaks(settings, console)
        when :heap then Holdings.new(settings, console).run
        when :traces then Tracer.new(settings, console).run
        when :baseline then Gate.new(settings, console).record
        when :check then Gate.new(settings, console).check
        end
      rescue Error, SystemCallError => e
        give_up(e, console)
      end

      # A recording, a file or a task can do real writes, so it is repeated no further unless its user asks.
      def leaks(settings, console)
        STATUS.fetch(Hunt.new(settings, console, **(settings.work == "PATHS" ? { cycles: :auto } : {})).run.verdict)
      end

      def give_up(error, console)
        console.warn(error.message)
        warn(error.full_message) if ::Rake.application.options.backtrace
        error.is_a?(CapabilityError) || error.is_a?(AnalysisLimitError) ? STATUS[:inconclusive] : BAD_INPUT
      end
    end
  end
end
