# frozen_string_literal: true

# Seeded random workloads for rates.rb. Each takes a Random and gives one cycle's work. A leak is under `$leak`.

Item = Struct.new(:text, :ids)

def item = Item.new("x" * 20, [1])

def poisson(random, mean)
  time = 0.0
  (0..).find { (time -= Math.log(1 - random.rand)) >= mean }
end

def lognormal(random) = Math.exp(Math.sqrt(-2 * Math.log(1 - random.rand)) * Math.cos(2 * Math::PI * random.rand))

# Draws one of `size` keys, the first ones far more often.
def zipf(random, size)
  sum = 0.0
  steps = (1..size).map { |rank| sum += rank**-1.1 }
  -> { (random.rand * sum).then { |point| steps.bsearch_index { |step| step >= point } } }
end

def warmed(cycles, &work) = work.tap { cycles.times { work.call } }

def flushed(random, size)
  $buffer = Array.new(random.rand(size)) { item }
  -> { poisson(random, 100).times { $buffer.clear if ($buffer << item).size >= size } }
end

def leaking(&count)
  $leak = []
  -> { count.call.times { $leak << item } }
end

# A treap. Its rotations give most nodes a new path in every cycle.
class Tree
  Node = Struct.new(:key, :priority, :left, :right)

  def initialize(random, size)
    @random = random
    @keys = Array.new(size) { add }
  end

  def add
    key = @random.rand(1 << 60)
    below, above = split(@root, key)
    @root = join(join(below, Node.new(key, @random.rand(1 << 30))), above)
    key
  end

  def replace
    slot = @random.rand(@keys.size)
    below, rest = split(@root, @keys[slot])
    @root = join(below, split(rest, @keys[slot] + 1).last)
    @keys[slot] = add
  end

  private

  def split(node, key)
    return [nil, nil] unless node

    if node.key < key
      node.right, above = split(node.right, key)
      [node, above]
    else
      below, node.left = split(node.left, key)
      [below, node]
    end
  end

  def join(low, high)
    return low || high unless low && high
    return low.tap { low.right = join(low.right, high) } if low.priority > high.priority

    high.tap { high.left = join(low, high.left) }
  end
end

# Keeps the newest of what it is given.
class Recent
  def initialize(limit)
    @limit = limit
    @entries = {}
  end

  def add(key)
    @entries[key] = item
    @entries.shift if @entries.size > @limit
  end
end

# Keeps the first of what it is given, up to a number of bytes.
class Excerpts
  def initialize(room)
    @room = room
    @texts = []
  end

  def add(text)
    return if text.bytesize > @room

    @room -= text.bytesize
    @texts << text
  end
end

# The caps of real caches lie between these, and small ones are the more common.
def large_cap(random) = (1000 * (50**random.rand)).round

def losing_a_megabyte(&is_due)
  $leak = []
  calls = 0
  -> { $leak << ("x" * (1 << 20)) if is_due.call(calls += 1) }
end

HEALTHY = {
  busy_queue: ->(random) {
    $queue = []
    warmed(50) { 200.times { random.rand < 0.474 ? $queue << item : $queue.shift } }
  },
  replaced_lists: ->(random) {
    names = ("a".."t").map { |letter| :"@last_#{letter}" }
    $latest = Object.new
    -> { names.each { |name| $latest.instance_variable_set(name, Array.new(random.rand(50..150)) { item }) } }
  },
  expiring_cache: ->(random) {
    $cache = {}
    now = key = 0
    warmed(20) do
      now += 1
      poisson(random, 100).times { $cache[key += 1] = [now + random.rand(1..5), item] }
      $cache.delete_if { |_, (expiry, _)| expiry <= now }
    end
  },
  cold_memo: ->(random) { zipf(random, 1000).then { |key| -> { 1000.times { ($memo ||= {})[key.call] ||= item } } } },
  warm_memo: ->(random) {
    key = zipf(random, 1000)
    warmed(20) { 1000.times { ($memo ||= {})[key.call] ||= item } }
  },
  filling_cache: ->(random) {
    size = random.rand(1000..4000)
    $recent = []
    -> { 80.times { $recent.shift if ($recent << item).size > size } }
  },
  large_cache: ->(random) {
    $cache = Recent.new(large_cap(random))
    key = 0
    -> { poisson(random, 2).times { $cache.add(key += 1) } }
  },
  large_byte_cap: ->(random) {
    $excerpts = Excerpts.new(large_cap(random) * 500)
    -> { $excerpts.add("x" * random.rand(1..1000)) }
  },
  large_ring: ->(random) {
    size = large_cap(random)
    $ring = []
    index = -1
    -> { $ring[(index += 1) % size] = item }
  },
  large_batch: ->(random) {
    size = large_cap(random)
    $batch = []
    -> { poisson(random, 3).times { $batch = [] if ($batch << item).size >= size } }
  },
  flush_in_6: ->(random) { flushed(random, 600) },
  flush_in_20: ->(random) { flushed(random, 2000) },
  constant_tree: ->(random) { ($tree = Tree.new(random, 2000)) && -> { 400.times { $tree.replace } } }
}.freeze

LEAKING = {
  one_a_cycle: ->(_) { leaking { 1 } },
  poisson_2: ->(random) { leaking { poisson(random, 2) } },
  uniform: ->(random) { leaking { random.rand(1..1000) } },
  lognormal: ->(random) { leaking { (200 * lognormal(random)).ceil } },
  most_cycles: ->(random) { leaking { random.rand < 0.7 ? 200 : 0 } },
  rare_by_chance: ->(random) { random.rand(10..100).then { |odds| losing_a_megabyte { random.rand(odds).zero? } } },
  rare_by_count: ->(random) { random.rand(10..200).then { |every| losing_a_megabyte { (_1 % every).zero? } } },
  rare_and_small: ->(random) { random.rand(10..100).then { |odds| leaking { random.rand(odds).zero? ? 1 : 0 } } },
  late_start: ->(random) {
    wait = random.rand(15..400)
    leaking { (wait -= 1).negative? ? 5 : 0 }
  },
  beside_a_large_cache: ->(random) {
    $cache = Recent.new(large_cap(random))
    key = 0
    leaking { 3.times { $cache.add(key += 1) } && 1 }
  },
  in_noise: ->(random) { leaking { ($last = Array.new(random.rand(500..1500)) { item }) && 10 } },
  inside_a_cache: ->(random) {
    key = zipf(random, 1000)
    serial = 1000
    $leak = {}
    -> { 1005.times { |index| $leak[index < 5 ? serial += 1 : key.call] ||= item } }
  },
  growing_tree: ->(random) { ($leak = Tree.new(random, 2000)) && -> { 200.times { $leak.add } } }
}.freeze
