# frozen_string_literal: true

module HeapScope
  # The living Procs, and what each keeps through its `self` and the variables that it captured.
  module Closures
    class << self
      # Largest first. `allocation` is where the block is written, and `approx_retained` is exact unless `approximate`.
      def inventory(limit: 200)
        largest = Survey.limit(:limit, limit)
        GraphWalk.permit!("Closures.inventory")
        procs = Inventories.add_all(Proc, [])
        Inventories.closure_rows(procs, Survey.ask(procs, HeapScope.config, largest:)[:largest])
      ensure
        procs&.clear
      end

      # HS006 for each heavy row of an inventory.
      def findings(procs)
        observations = Arguments.list!(:procs, procs, Hash).map do |row|
          { kind: :closure, subject: subject(row[:allocation]),
            retained: Arguments.number!("each approx_retained", row[:approx_retained] || 0).to_f }
        end
        Survey.findings(observations)
      end

      private

      def subject(place)
        place = place.values_at(:file, :line).compact.join(":") if place.is_a?(Hash)
        Format.utf8((place || "(unknown)").to_s)
      end
    end
  end
end
