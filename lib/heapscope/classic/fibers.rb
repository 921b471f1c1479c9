# frozen_string_literal: true

module HeapScope
  # The fibers that the program still holds, on every thread.
  module Fibers
    # Rows are `{object_id, alive, storage_keys, storage_size, retained_bytes}`. Storage is `Thread#[]` and `Fiber[]`.
    def self.inventory
      GraphWalk.permit!("Fibers.inventory")
      threads = Thread.list
      list = Inventories.with_fibers(threads)
      Inventories.fiber_rows(threads, list, Survey.ask(list, HeapScope.config, contexts: list.size)[:contexts])
    ensure
      list&.clear
    end
  end
end
