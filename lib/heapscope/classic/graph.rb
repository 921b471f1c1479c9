# frozen_string_literal: true

require_relative "../inventory/graph_path"

module HeapScope
  # Questions about single objects. Each takes one capture of the graph, and runs none of the objects' code.
  class Graph
    Node = Struct.new(:local_id, :class_name, :ruby_object_id, :label, keyword_init: true) do
      def initialize(local_id: nil, class_name: nil, ruby_object_id: nil, label: nil) = super
    end

    Edge = Struct.new(:from, :to, :via, keyword_init: true) do
      def initialize(from: nil, to: nil, via: nil) = super
    end

    # There is one runtime, so `runtime` changes nothing.
    def initialize(config: HeapScope.config, runtime: nil) # rubocop:disable Lint/UnusedMethodArgument
      @config = config
    end

    def available? = Survey.walks?(@config)

    # The best-named way to `target` from the process's roots, or from `roots`, given as `[[object, label]]`.
    def retention_path(target, roots: nil, max_depth: nil, max_edges: nil)
      caps = { max_depth: Survey.cap(:max_depth, max_depth || @config.max_graph_depth),
               max_edges: Survey.cap(:max_edges, max_edges || @config.max_edges), max_pause_ms: @config.max_pause_ms }
      available? ? Why.way_to(target, roots:, **caps) : Why.path(held_by: "unwalked")
    end

    # What would be freed with `root`. It is exact unless `approximate` says otherwise.
    def estimate_retained_size(root, max_objects: nil, max_depth: nil)
      size = Survey.largest([root], @config, limit: 1, max_objects:, max_depth:).first || Survey.shallow(root)
      quality = Survey.quality(size)
      quality[:note] = Why::NOTES.fetch("heapscope") if size[:unwalked] && available?
      size.slice(:shallow, :retained, :objects).merge(quality)
    end

    def thread_local_inventory = ThreadLocals.inventory(@config)

    # The collections that keep growing across Snapshots, oldest first.
    def unbounded_collection_candidates(samples) = GrowingCollections.across(samples, @config)
  end

  # Shows a Graph::Path.
  module Paths
    # Deeper steps are indented no further, or the text would grow with the square of the path's length.
    MAX_INDENT = 40
    private_constant :MAX_INDENT

    # One line for each step, then the confidence and the note.
    def self.format_tree(path)
      Arguments.instance!(:path, path, Graph::Path)
      steps = path.nodes.to_a.map.with_index do |node, depth|
        branch = depth.zero? ? "" : "#{"  " * [depth - 1, MAX_INDENT].min}└─ "
        branch + step(node)
      end
      lines = [*(steps.empty? ? "(no path)" : steps), "Confidence: #{path.confidence}", *path.note]
      lines.map { |line| Format.plain(line) }.join("\n")
    end

    # A node that a caller made may lack its way or its class.
    def self.step(node)
      via, name = node.values_at(:via, :class)
      via && name ? [via.to_s, "(#{ClassWords.of(name)})"].reject(&:empty?).join(" ") : (via || name).to_s
    end
    private_class_method :step
  end
end
