# frozen_string_literal: true

# Reads which room of lib/heapscope defines each constant and module function, and which files name them.
class Rooms
  # A room may use only those before it. The files at the top come just before classic, so nothing uses that.
  ORDER = %w[support files settings bounds results render capture inventory leaks traces production gates history
             integrations api cli classic].freeze
  TOP = ORDER.index("classic") - 0.5

  Node = RubyVM::AbstractSyntaxTree::Node

  def initialize(folder)
    @trees = Dir.glob("**/*.rb", base: folder).to_h do |file|
      [file, RubyVM::AbstractSyntaxTree.parse(File.read(File.join(folder, file), encoding: "UTF-8"))]
    end
  end

  # "FILE uses NAME" for each use of what a later room has. A class belongs to the first room that opens it.
  def violations
    homes = self.homes
    @trees.flat_map do |file, tree|
      later = (uses(tree) - nested(tree)).select { |name| homes.fetch(name, 0) > rank(file) }
      (later + required(file, tree).select { rank(_1) > rank(file) }).uniq.map { |name| "#{file} uses #{name}" }
    end
  end

  # The gem's constants that these files name, and that none of them defines.
  def missing_from(paths)
    trees = @trees.select { |file, _| paths.any? { _1.end_with?("/heapscope/#{file}") } }.values
    used = trees.flat_map { uses(_1) } - trees.flat_map { named(all(_1)) + definitions(_1) }
    (used & homes.keys) - ["Native"]
  end

  private

  def rank(file) = ORDER.index(file[%r{\A[^/]+(?=/)}]) || (file == "version.rb" ? 0 : TOP)
  def homes = @trees.flat_map { |file, tree| definitions(tree).product([rank(file)]) }.sort_by { -_2 }.to_h
  def heapscope?(node) = node&.type == :CONST && node.children == [:HeapScope]
  def children(node) = node.children.grep(Node)
  def all(node) = [node, *children(node).flat_map { all(_1) }]
  def name_of(node) = node.children.first.then { _1.is_a?(Node) ? _1.children.last : _1 }.to_s
  def named(nodes) = nodes.select { _1.type in :CLASS | :MODULE | :CDECL }.map { name_of(_1) }

  def definitions(tree)
    all(tree).select { _1.type == :MODULE && name_of(_1) == "HeapScope" }.flat_map { members(_1.children.last) }
  end

  def members(node)
    case node.type
    when :CLASS, :MODULE, :CDECL then [name_of(node)]
    when :DEFN then ["HeapScope.#{node.children.first}"]
    when :DEFS then ["HeapScope.#{node.children[1]}"]
    else children(node).flat_map { members(_1) }
    end
  end

  # A file's own inner constants hide those of the same name.
  def nested(tree) = named(all(tree)) - definitions(tree)

  def uses(tree)
    all(tree).filter_map do |node|
      receiver, name = node.children
      next receiver.to_s if node.type == :CONST
      next unless (node.type in :CALL | :COLON2) && heapscope?(receiver)

      node.type == :CALL ? "HeapScope.#{name}" : name.to_s
    end
  end

  def required(file, tree)
    calls = all(tree).select { _1.type == :FCALL && _1.children.first == :require_relative }
    calls.flat_map { all(_1) }.select { _1.type == :STR }.map do |text|
      File.expand_path("#{text.children.first}.rb", "/#{File.dirname(file)}").delete_prefix("/")
    end
  end
end
