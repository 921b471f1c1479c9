# frozen_string_literal: true

require "json"

module HeapScope
  # Finds the Graph::Path to one object.
  module Why
    NOTES = {
      "name" => "This is the best-named path. Others may hold the object too.",
      "vm" => "No variable leads to this object. One of the VM's own tables holds it.",
      "thread" => "No variable leads to this object. The stack of another thread or fiber holds it.",
      "caller" => "Only the caller's stack holds this object, so it can be freed when those frames return.",
      "heapscope" => "This object belongs to heapscope, whose own objects are left out of the graph.",
      "immediate" => "This is an immediate value, such as nil, a small Integer or a static Symbol. " \
                     "It is not on the heap, so nothing retains it."
    }.freeze

    # The object is put in no Array or block on the way, because that would hold it.
    def self.path_to(object)
      held_by, steps = JSON.parse(Native::Heap.why(object), symbolize_names: true).values_at(:held_by, :steps)
      nodes = steps.to_a.map { |step| { object_id: step[:node], via: step[:via], class: step[:class] } }
      Graph::Path.new(nodes:, confidence: held_by == "name" ? :high : :low, note: NOTES.fetch(held_by))
    end
  end
end
