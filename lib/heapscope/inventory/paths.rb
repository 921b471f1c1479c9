# frozen_string_literal: true

module HeapScope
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
        branch + [node[:via].to_s, "(#{node[:class]})"].reject(&:empty?).join(" ")
      end
      lines = [*(steps.empty? ? "(no path)" : steps), "Confidence: #{path.confidence}", *path.note]
      lines.map { |line| Format.plain(line) }.join("\n")
    end
  end
end
