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

    HeapSeries.open do |series|
      sources.each.with_index(1) do |source, place|
        source.is_a?(Heap) ? series.add(source, "heap #{place}") : series.read(Arguments.path!("each heap", source))
      end
      series.report
    end
  end
end
