# frozen_string_literal: true

module HeapScope
  class Graph
    # The way from a root to one object. Each node is {object_id:, via:, class:}, and `object_id` is unique only within
    # the path. The confidence is :high if the way starts at a name in the program and crosses no stack.
    Path = Struct.new(:nodes, :confidence, :note, keyword_init: true) do
      def initialize(nodes: nil, confidence: nil, note: nil) = super

      # One line, such as "Pricing::QUOTES[*].@items (Array)". A path of low confidence ends with its note.
      def to_s
        first, second = [nodes.map { |node| node[:via] }.join, ClassWords.of(nodes.last&.[](:class))].reject(&:empty?)
        route = second ? "#{first} (#{second})" : first
        Format.plain([route, (note unless route && confidence == :high)].compact.join(": "))
      end
    end
  end
end
