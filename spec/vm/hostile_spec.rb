# frozen_string_literal: true

RSpec.describe "Reading a heap with hostile objects" do
  # Takes a capture and a census after `source`, which records every call to its code in TOUCHED.
  def observe(source, *arguments, held: "Held")
    result = run_ruby(<<~RUBY, *arguments).check!
      require "json"
      class Held; end
      TOUCHED = []
      #{source}
      $VERBOSE = Warning[:deprecated] = true
      TOUCHED.clear
      paths = HeapScope::Heap.capture.paths_to(#{held.dump}).map(&:path)
      count = HeapScope.snapshot.class_count(#{held.dump})
      puts JSON.generate(touched: TOUCHED, paths:, count:, arguments: ARGV)
    RUBY
    JSON.parse(result.stdout, symbolize_names: true).merge(warnings: result.stderr)
  end

  it "sends nothing to a BasicObject proxy" do
    expect(observe(<<~RUBY)).to include(touched: [], paths: ["BOX.@target"], count: 1)
      class Proxy < BasicObject
        def initialize(target) = @target = target
        def method_missing(name, *) = ::TOUCHED << name
      end
      BOX = Proxy.new(Held.new)
    RUBY
  end

  it "asks no object or class about itself" do
    expect(observe(<<~RUBY)).to include(touched: [], paths: ["BOX.keys[*]"], count: 1)
      BOX = { Held.new => 1 }
      [Held, Held.singleton_class, BOX.singleton_class].product(%i[name class hash inspect to_s size each]) do |owner, name|
        owner.define_method(name) { |*| raise(TOUCHED.push(name).inspect) }
      end
    RUBY
  end

  # A snapshot's metadata has the calling thread's name, which is no part of reading the heap.
  it "calls no override of a Thread or Ractor method" do
    expect(observe(<<~RUBY)).to include(touched: [], paths: ['Thread "worker"[:kept]'])
      Thread.new { Thread.current.name = "worker"; Thread.current[:kept] = Held.new; sleep }.then { Thread.pass until _1.stop? }
      { Thread => %i[name keys], Thread.singleton_class => %i[list], Ractor.singleton_class => %i[count] }.each do |owner, names|
        owner.prepend(Module.new { names.each { |name| define_method(name) { TOUCHED << name unless equal?(Thread.current); super() } } })
      end
    RUBY
  end

  it "triggers no autoload, and no warning about a deprecated constant" do
    expect(observe(<<~RUBY)).to include(touched: [], paths: ["Box::OLD"], warnings: "")
      File.write(lazy = File.join(__dir__, "lazy.rb"), "TOUCHED << :autoload")
      module Box; OLD = Held.new; deprecate_constant :OLD; end
      Box.autoload(:Lazy, lazy)
    RUBY
  end

  it "reads no global whose getter has an effect" do
    expect(observe(<<~RUBY, __FILE__)).to include(touched: [], paths: ["$kept"], arguments: [__FILE__], warnings: "")
      require "English"
      $kept = Held.new
      trace_var(:$kept) { TOUCHED << :trace }
      def never_set = $never_set
    RUBY
  end

  it "replaces invalid UTF-8 in names" do
    expect(observe(<<~'RUBY', held: "Bad\uFFFD")).to include(paths: ["BOX.@caf\uFFFD"], count: 1)
      BOX = Object.new
      BOX.instance_variable_set("@caf\xE9".b, Object.const_set("Bad\xFF".b, Class.new).new)
    RUBY
  end

  it "reads objects that were allocated and never initialized" do
    expect(observe(<<~RUBY)).to include(paths: ["BOX[*]"], count: 1)
      BOX = [Held, Class, Module, Fiber, Enumerator, IO, Regexp, Range, Time, Queue, Struct.new(:id)].filter_map do |type|
        Class.instance_method(:allocate).bind_call(type) if type.respond_to?(:allocate)
      end
    RUBY
  end
end
