# frozen_string_literal: true

# The module functions that ask about the object graph.
module HeapScope
  # What holds `object`: a Graph::Path from the best-named root. It calls no method on the object.
  def self.why(object)
    GraphWalk.permit!("HeapScope.why")
    Why.path_to(object)
  end
end
