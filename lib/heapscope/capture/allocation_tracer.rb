# frozen_string_literal: true

module HeapScope
  # Records where objects are allocated, on all threads, for :deep snapshots to show. There is one for the process.
  class AllocationTracer
    class << self
      def available? = Native::Tracer.hazard.nil?

      # Raises CapabilityError where the hook is unsafe. Starting it again changes nothing.
      def start!
        reason = Native::Tracer.start(LibraryPaths.prefixes)
        raise CapabilityError, "cannot trace allocations: #{reason}" if reason

        true
      end

      def stop!
        Native::Tracer.stop
        true
      end

      # Gives the block's value, and leaves tracing as it found it.
      def with_tracing(&block)
        Arguments.block!(block, "with_tracing")
        was_on = Native::Tracer.on?
        begin
          start!
          yield
        ensure
          stop! unless was_on
        end
      end
    end

    def available? = self.class.available?
    def start! = self.class.start!
    def stop! = self.class.stop!
    def with_tracing(&) = self.class.with_tracing(&)
  end
end
