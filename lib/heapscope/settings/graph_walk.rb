# frozen_string_literal: true

module HeapScope
  # Guards the operations that pause the process to walk its whole object graph.
  module GraphWalk
    def self.permit!(operation)
      Native.gc_refusal&.then { |reason| raise CapabilityError, reason }
      return unless HeapScope.config.production_safe?

      raise CapabilityError, "#{operation} pauses the process to walk every object, which the :production_safe mode " \
                             "forbids. Set config.mode to :standard to allow it."
    end
  end
  private_constant :GraphWalk
end
