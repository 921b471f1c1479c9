# frozen_string_literal: true

require "set"
require_relative "../../fixtures/bounded"

RSpec.describe "The reader of bounds" do
  def chain(owner, path)
    objects = path.reduce([owner]) do |found, name|
      next found << found.last.first if name == :[]

      found << (name.start_with?("@") ? found.last.instance_variable_get(name) : found.last[name])
    end
    HeapScope.const_get(:Bounds)::Chain.new(objects, path)
  end

  def read(owner, path = [:@items])
    bounds = HeapScope.const_get(:Bounds)
    bounds::Reader.new(chain(owner, path), bounds::Library.new).to_h[:cap]
  end

  def filled(example) = example.new.tap { |owner| 10.times { owner.add("entry #{_1}") } }

  before { expect(HeapScope.config).not_to receive(:log) }

  examples = Bounded.constants.sort.map { Bounded.const_get(_1) }.grep(Class)
  examples.select { _1.const_defined?(:LIMIT) }.each do |example|
    it "finds #{example::LIMIT&.reverse&.join(" ") || "no bound"} in #{example}" do
      cap = read(filled(example), example::PATH)

      expect(cap&.values_at(:unit, :limit)).to eq(example::LIMIT)
      expect(cap.to_h.values_at(:unproven, :unguarded).flatten).to be_none
    end
  end

  Bounded::UNPROVEN.each do |flaw, body|
    it "does not trust an eviction that #{flaw}" do
      example = Class.new(Bounded::Base) { class_eval "def add(x) = (#{body})", __FILE__, __LINE__ }

      expect(read(filled(example))).to include(limit: 50, unproven: true)
    end
  end

  it "does not trust an eviction that takes a Hash's pair for its key" do
    example = Class.new(Bounded::Table) do
      def add(key)
        @items[key] = true
        @items.delete(@items.first) if @items.size > @max
      end
    end

    expect(read(filled(example))).to include(limit: 50, unproven: true)
  end

  it "does not trust an eviction that a public method can go round" do
    example = Class.new(Bounded::Base) do
      def add(entry) = @items << entry

      def capped(entry)
        add(entry)
        @items.shift if @items.size > @max
      end
    end

    expect(read(filled(example))).to include(limit: 50, unproven: true)
  end

  it "gives the line of the comparison, and what the counter of bytes says" do
    line = Bounded::Budget.instance_method(:add).source_location.last

    expect(read(filled(Bounded::Budget))).to include(site: end_with("bounded.rb:#{line}"), used: 70)
  end

  it "names the methods that store without the bound" do
    owner = Class.new(Bounded::ShiftWhile) { def force(entry) = @items << entry }.new

    expect(read(owner)[:unguarded]).to match([include(first: __LINE__ - 2, file: end_with("reader_spec.rb"))])
  end

  it "names a method that switches the bound off" do
    example = Class.new(Bounded::Base) do
      def put(entry, most = @max) = (@items << entry).then { @items.shift if most && @items.size > most }
      def add(entry) = put(entry, nil)
    end

    expect(read(filled(example))[:unguarded]).to match([include(first: __LINE__ - 3)])
  end

  it "reads the period of a timer that empties the collection", :frameworks do
    require "concurrent"
    owner = Bounded::UnusedReset.new
    timer = owner.instance_eval { @timer = Concurrent::TimerTask.new(execution_interval: 900) { reset } }

    expect(read(owner)).to be_nil
    timer.execute
    expect(read(owner)).to include(unit: :seconds, limit: 900, needs_time: true)
  ensure
    timer&.shutdown
  end

  it "runs none of the program's code, and triggers no autoload and no warning" do
    result = run_ruby(<<~RUBY).check!
      class Trap < BasicObject
        %i[== != ! equal? __id__ method_missing respond_to_missing?].each { |name| define_method(name) { |*| ::Kernel.exit!(9) } }
      end
      class List < Array
        %i[size length hash eql? class to_a inspect instance_variables].each do |name|
          define_method(name) { |*| $armed ? exit!(9) : super() }
        end
      end
      class Cache
        autoload :Lazy, "/no/such/file"
        MOST = 5000
        def self.const_missing(_) = exit!(9)
        def initialize = (@items = List.new; @trap = Trap.new; @table = Hash.new { exit!(9) })
        def add(entry) = (@items << entry; @items.shift if @items.count > most)
        def most = $armed ? 5000 : MOST
        def other = (@items << [Lazy, Missing, $unset, @trap.limit, @trap == 1, @table[:limit]] if @items.count < MOST)
      end
      CACHE = Cache.new
      bounds = HeapScope.const_get(:Bounds)
      chain = bounds::Chain.new([CACHE, CACHE.instance_variable_get(:@items)], [:@items])
      Cache.deprecate_constant(:MOST)
      $VERBOSE = Warning[:deprecated] = $armed = true
      def Warning.warn(*) = exit!(9)
      print bounds::Reader.new(chain, bounds::Library.new).to_h.dig(:cap, :limit).round
    RUBY
    expect(result.stdout).to eq("5000")
  end
end
