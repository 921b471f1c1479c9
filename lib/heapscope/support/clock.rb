# frozen_string_literal: true

module HeapScope
  # Seconds for measuring and waiting, which a change of the system's time does not move.
  module Clock
    def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
  private_constant :Clock
end
