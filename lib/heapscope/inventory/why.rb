# frozen_string_literal: true

module HeapScope
  # Finds the Graph::Path to one object.
  module Why
    NOTES = {
      "name" => "This is the best-named path. Others may hold the object too.",
      "vm" => "No variable leads to this object. One of the VM's own tables holds it.",
      "thread" => "No variable leads to this object. The stack of another thread or fiber holds it.",
      "caller" => "Only the caller's stack holds this object, so it can be freed when those frames return.",
      "heapscope" => "This object belongs to heapscope, whose own objects are left out of the graph.",
      "other_roots" => "None of the given roots holds this object.",
      "unwalked" => "No path was looked for: the :production_safe mode does not walk the graph.",
      "immediate" => "This is an immediate value, such as nil, a small Integer or a static Symbol. " \
                     "It is not on the heap, so nothing retains it."
    }.freeze

    class << self
      # The object is put in no Array or block on the way, because that would hold it.
      def path_to(object) = path(**Native::Heap.why(object))

      # Like `path_to`, with every step of a long path, and with the caller's roots and caps.
      def way_to(object, roots:, max_depth:, max_edges:, max_pause_ms:)
        objects, labels = roots && split(roots)
        way = Native.way(object, objects || [], labels, max_pause_ms&.to_f)
        note = passed_cap(way, max_depth, max_edges)
        note ? Graph::Path.new(nodes: [], confidence: :low, note:) : path(**way)
      end

      def path(held_by:, steps: [], **)
        nodes = steps.map { |step| { object_id: step[:node], via: step[:via], class: step[:class] } }
        Graph::Path.new(nodes:, confidence: held_by == "name" ? :high : :low, note: NOTES.fetch(held_by))
      end

      private

      def split(roots)
        pairs = Arguments.list!(:roots, roots, Array)
        labels = pairs.map.with_index { |(_, label), index| Format.utf8((label || "roots[#{index}]").to_s) }
        [pairs.map(&:first), labels]
      end

      def passed_cap(way, max_depth, max_edges)
        return if way[:steps].to_a.empty?

        if max_depth && way[:depth] > max_depth
          "No path within max_depth #{max_depth}. The object is #{Format.plural(way[:depth], "step")} from its root."
        elsif max_edges && way[:searched] > max_edges
          "No path within max_edges #{max_edges}. The search needs #{Format.plural(way[:searched], "reference")}."
        end
      end
    end
  end
end
