# frozen_string_literal: true

module HeapScope
  # Routes through the object graph.
  class Graph
    # The way from a root to one object. Each node is {object_id:, via:, class:}, and `object_id` is unique only within
    # the path. The confidence is :high if the way starts at a name in the program and crosses no stack.
    Path = Struct.new(:nodes, :confidence, :note, keyword_init: true) do
      # One line, such as "Pricing::QUOTES[*].@items (Array)". A path of low confidence ends with its note.
      def to_s
        route = "#{nodes.map { |node| node[:via] }.join} (#{nodes.last[:class]})" unless nodes.empty?
        Format.plain([route, (note unless route && confidence == :high)].compact.join(": "))
      end
    end
  end
end
