# frozen_string_literal: true

require_relative "children"

module Soak
  # What each of the app's processes does as it starts.
  module Host
    # The recorder captures only while RSS rises, so each process leaks this much a second, up to a bound.
    LEAK_BYTES = 300_000
    LEAK_SECONDS = 400

    class << self
      # The loader only warns of a library that it cannot preload.
      def check
        abort "YJIT is off" unless RubyVM::YJIT.enabled?
        library = ENV.fetch("LD_PRELOAD", "")
        abort "#{library} is not installed" unless File.binread("/proc/self/maps").include?(library)
        trap("PWR") { Thread.list.each { warn "#{Process.pid} #{_1.inspect}", *_1.backtrace } }
      end

      def serve
        abort "the control has heapscope" if defined?(HeapScope) && !defined?(Watching) && !ENV.key?("HEAPSCOPE_RUN")
        Children.count_signals
        Watching.monitor if defined?(Watching)
        grow
      end

      def grow
        @leak = []
        Thread.new do
          LEAK_SECONDS.times do
            @leak << ("x" * LEAK_BYTES)
            sleep 1
          end
        end
      end
    end
  end
end
