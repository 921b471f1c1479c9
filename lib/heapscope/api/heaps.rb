# frozen_string_literal: true

# The module functions that ask about the object graph.
module HeapScope
  # What holds `object`: a Graph::Path from the best-named root. It calls no method on the object.
  def self.why(object)
    GraphWalk.permit!("HeapScope.why")
    Why.path_to(object)
  end

  # `{path:, count:, wasted_bytes:}` for the places where sharing equal Strings would free most. It calls no method on
  # a String, and gives no text.
  def self.duplicates(limit: 20) = Duplicates.find(limit)

  # The holders that grow across Heaps, saved heaps or dumps of one process, oldest first. The process may have been
  # serving requests, so small growth is set aside.
  def self.leaks(heaps_or_paths, *more)
    sources = [heaps_or_paths, *more].flatten
    raise ArgumentError, "leaks needs at least two heaps, got #{sources.size}" if sources.size < 2

    sources.each.with_index(1).with_object(HeapSeries.new) do |(source, position), series|
      next series.add(source, "heap #{position}") if source.is_a?(Heap)

      path = Arguments.path!("each heap", source)
      series.add(Heap.load(path), path)
    end.report
  end
end
