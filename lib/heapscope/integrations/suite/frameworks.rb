# frozen_string_literal: true

require_relative "minitest_hooks"
require_relative "rspec_listener"

module HeapScope
  module Suite
    # Attaches a run to each test framework, now or once it loads. It loads none itself, because that could be another
    # version than the one which Bundler is about to choose.
    class Frameworks
      def initialize(run)
        @run = run
        @waiting = [RSpecListener, MinitestHooks]
        @trace = TracePoint.new(:end) { attach_loaded }
      end

      def attach
        attach_loaded
        @trace.enable if @waiting.any?
      end

      private

      def attach_loaded
        Guard.run("Attaching to the test framework") do
          loaded, @waiting = @waiting.partition(&:loaded?)
          loaded.each { |framework| framework.attach(@run) { @trace.disable } }
        end
        @trace.disable if @waiting.empty?
      end
    end
  end
end
