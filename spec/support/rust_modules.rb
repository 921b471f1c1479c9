# frozen_string_literal: true

require "tsort"

# Reads which modules of a Rust crate use which, and finds the circles among siblings.
#
# A module uses its sibling if it, or any module inside it, names anything inside that sibling. A name that a parent
# re-exports counts as a use of the module that defines it. Tests may use anything.
class RustModules
  COMMENT_OR_TEXT = %r{//[^\n]*|/\*.*?\*/|\br(#+)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'}m
  TESTS = /#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+\s*(?<block>\{(?:[^{}]|\g<block>)*\})/
  USE = /\buse\s+([^;]+);/
  GROUP = /((?:\w+::)*)\{([^{}]*)\}/

  # +root+ is the folder of the crate's lib.rs.
  def initialize(root)
    @sources = Dir.glob("**/*.rs", base: root).grep_v(%r{(\A|/)tests(\.rs|/)}).to_h do |file|
      source = File.read(File.join(root, file), encoding: "UTF-8").gsub(COMMENT_OR_TEXT, "").gsub(TESTS, "")
      [file.delete_suffix(".rs").split("/") - %w[lib mod], source]
    end
    @imports = @sources.transform_values { |source| source.scan(USE).flatten.flat_map { imports(_1) } }
  end

  # Each circle, as the uses that make it: `["vm::a uses vm::b", "vm::b uses vm::a"]`.
  def circles
    uses = sibling_uses
    TSort.strongly_connected_components(uses.method(:each_key), ->(user, &used) { uses.fetch(user, []).each(&used) })
         .select { _1.size > 1 }
         .map { |circle| circle.flat_map { |user| (uses[user] & circle).map { "#{user} uses #{_1}" } }.sort }
  end

  # The siblings that each module uses, by their full names.
  def sibling_uses
    pairs = @sources.keys.flat_map { |user| paths(user).filter_map { siblings(user, resolve(user, _1)) } }
    pairs.uniq.group_by(&:first).transform_values { _1.map(&:last) }
  end

  private

  # The name and the path of each item in the tree of one `use`.
  def imports(tree)
    tree = tree.gsub(GROUP) { ungroup(*Regexp.last_match.captures) } while tree.match?(GROUP)
    tree.split(",").map(&:strip).reject(&:empty?).map do |item|
      path, name = item.split(" as ")
      path = path.delete_suffix("::self").split("::")
      [name || path.last, path]
    end
  end

  def ungroup(prefix, items) = items.split(",").map(&:strip).reject(&:empty?).map { prefix + _1 }.join(",")

  def paths(user)
    @imports[user].map(&:last) + @sources[user].gsub(USE, "").scan(/\w+(?:::\w+)+/).map { _1.split("::") }
  end

  # The module that defines what +path+ names in +scope+. That is +scope+ itself for a name from another crate.
  def resolve(scope, path, followed = [])
    first, *rest = path
    return scope unless first

    inner = { "crate" => [], "self" => scope, "super" => scope[...-1] }.fetch(first) { [*scope, first] }
    return resolve(inner, rest, followed) if @sources.key?(inner)

    imported = @imports[scope].assoc(first) unless followed.include?(inner)
    imported ? resolve(scope, imported.last + rest, [*followed, inner]) : scope
  end

  # The ancestors of two modules at the level where they part, or nil if one contains the other.
  def siblings(user, used)
    level = user.zip(used).index { |mine, theirs| theirs && mine != theirs }
    [user, used].map { _1[..level].join("::") } if level
  end
end
