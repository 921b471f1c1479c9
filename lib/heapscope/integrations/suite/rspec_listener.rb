# frozen_string_literal: true

module HeapScope
  module Suite
    # Tells a run what RSpec is doing. As a listener, it adds no frame to an example's backtrace.
    class RSpecListener
      EVENTS = %i[example_group_started example_started example_finished close].freeze

      # The last thing that rspec/core defines.
      def self.loaded? = defined?(::RSpec::MODULES_TO_AUTOLOAD) ? true : false

      # Yields when the suite begins.
      def self.attach(run)
        config = ::RSpec.configuration
        listener = new(run)
        config.before(:suite) do
          yield
          config.reporter.register_listener(listener, *EVENTS)
          # The newest hook runs first, so the suite's own have not yet cleared anything.
          config.after(:suite) { run.stop }
          run.open("RSpec")
        end
      end

      def initialize(run)
        @run = run
      end

      # A shared example belongs to the file that includes it.
      def example_group_started(event)
        @run.enter_file(event.group.metadata[:absolute_file_path]) if event.group.top_level?
      end

      def example_started(_event) = @run.enter_example
      def example_finished(_event) = @run.leave_example

      def close(_event)
        @run.close { |exit_if_failed| at_exit(&exit_if_failed) }
      end
    end
  end
end
