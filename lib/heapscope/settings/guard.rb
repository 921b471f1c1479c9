# frozen_string_literal: true

module HeapScope
  # Keeps a failure of heapscope's, or of a callback's, away from the program that it runs in.
  module Guard
    # Signals, exits and the exceptions of request timeouts that descend from Exception are meant for the program.
    FAILURES = [StandardError, ScriptError, NoMemoryError, SystemStackError].freeze

    class << self
      # The block's value, or nil once its error is logged.
      def run(action)
        yield
      rescue *FAILURES => e
        log(:error, "#{action} failed: #{ErrorLine.cause(e)}")
      end

      # Falls back on standard error if the logger raises.
      def log(level, message)
        HeapScope.config.log(level, message)
      rescue *FAILURES => e
        last_resort("[heapscope] #{Format.plain(message)} (the logger raised #{e.class})\n")
      end

      private

      def last_resort(line)
        $stderr.write(line)
        nil
      rescue IOError, SystemCallError
        nil # Standard error is closed, so nowhere is left to say it.
      end
    end
  end
  private_constant :Guard
end
