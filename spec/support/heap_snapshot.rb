# frozen_string_literal: true

require "json"

# A .heapsnapshot, read by nothing but what its own header says.
class HeapSnapshot
  Node = Struct.new(:name, :bytes, :edges)
  Edge = Struct.new(:type, :name, :to)

  attr_reader :nodes

  def initialize(path)
    @file = JSON.parse(File.read(path, encoding: "UTF-8"))
    edges = rows("edge").map { Edge.new(_1["type"], @file["strings"][_1["name_or_index"]], _1["to_node"] / width) }
    @nodes = rows("node").map do |row|
      Node.new(@file["strings"].fetch(row["name"]), row["self_size"], edges.shift(row["edge_count"]))
    end
    raise "#{edges.size} edges belong to no node" if edges.any?
  end

  def index(name) = nodes.index { |node| node.name == name }
  def follow(from, *names) = names.reduce(from) { |at, name| nodes[at].edges.find { |edge| edge.name == name }.to }

  # What the root no longer reaches once the node is gone.
  def retained_bytes(index) = reached_bytes - reached_bytes(without: index)

  def reached_bytes(without: nil)
    seen = { without => true, 0 => true }
    queue = [nodes.first]
    queue.each do |node|
      node.edges.each { |edge| seen[edge.to] ||= queue.push(nodes.fetch(edge.to)) unless edge.type == "weak" }
    end
    queue.sum(&:bytes)
  end

  private

  def meta = @file.dig("snapshot", "meta")
  def width = meta["node_fields"].size

  def rows(kind)
    fields, types = meta.values_at("#{kind}_fields", "#{kind}_types")
    numbers = @file["#{kind}s"]
    raise "#{kind}_count is wrong" unless numbers.size == fields.size * @file["snapshot"]["#{kind}_count"]

    numbers.each_slice(fields.size).map { |row| fields.zip(row).to_h.tap { _1["type"] = types[0].fetch(_1["type"]) } }
  end
end
