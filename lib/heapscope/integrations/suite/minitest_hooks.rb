# frozen_string_literal: true

module HeapScope
  module Suite
    # Tells a run what Minitest is doing, in this process and in the workers that Rails forks.
    module MinitestHooks
      RAILS_WORKER = %r{/active_support/testing/parallelization(/worker)?\.rb\z}

      # Minitest's hooks for libraries, which add no frame to a test's backtrace.
      module Lifecycle
        def before_setup
          MinitestHooks.enter(self)
          super
        end

        def after_teardown
          super
        ensure
          MinitestHooks.leave
        end
      end

      # The results that Minitest keeps are gone once it has reported.
      module Reporting
        def start
          MinitestHooks.start(self)
          super
        end

        def report = super.tap { MinitestHooks.finish(self) }
      end

      class << self
        # Minitest::Test includes this last.
        def loaded? = defined?(::Minitest::Test) ? ::Minitest::Test.include?(::Minitest::Guard) : false

        # Yields when the suite begins.
        def attach(run, &began)
          @run = run
          @began = began
          ::Minitest::Test.include(Lifecycle)
          ::Minitest::CompositeReporter.prepend(Reporting)
        end

        # A test may run a reporter of its own.
        def start(reporter)
          return if @pid || run.open?

          @pid = Process.pid
          @reporter = reporter
          open
        end

        def finish(reporter)
          return unless reporter.equal?(@reporter)

          @reporter = nil
          run.stop
          # Minitest sets the exit status after its own callbacks.
          run.close { |exit_if_failed| ::Minitest.after_run { at_exit(&exit_if_failed) } }
        end

        def enter(test)
          Guard.run("Watching a test") do
            join_as_worker unless @pid
            run.enter_example(file_of(test.class, test.name)) if @pid
          end
        end

        def leave = (run.leave_example if @pid)

        private

        attr_reader :run

        def open
          @began.call
          run.open("Minitest")
        end

        # Rails forks its workers before the reporter starts.
        def join_as_worker
          return unless caller_locations.any? { |frame| frame.path&.b&.match?(RAILS_WORKER) }

          @pid = Process.pid
          open
          run.join_parent
          ::ActiveSupport::Testing::Parallelization.run_cleanup_hook { run.hand_over }
        end

        def file_of(klass, name)
          file, = klass.instance_method(name).source_location if name && klass.method_defined?(name)
          file || Format.module_name(klass)
        end
      end
    end
  end
end
