# frozen_string_literal: true

RSpec.describe "The names in a captured heap" do
  # The paths to the instances of `Held`, after `source` has run on a thread whose stack is then gone.
  def paths_after(source, held: "Held", limit: 10)
    ruby_json(<<~RUBY)
      class Held; end
      Thread.new { Object.class_eval(#{source.dump}) && nil }.join
      puts JSON.generate(HeapScope::Heap.capture.paths_to(#{held.dump}, limit: #{limit}).map(&:path))
    RUBY
  end

  {
    "a private constant" => ["module Box; KEPT = Held.new; private_constant :KEPT; end", "Box::KEPT"],
    "a global" => ["$kept = Held.new", "$kept"],
    "a variable of main" => ["TOPLEVEL_BINDING.eval('@kept = Held.new')", "main.@kept"],
    "a module's variable" => ["module Box; @kept = Held.new; end", "Box.@kept"],
    "a class variable" => ["class Box; @@kept = Held.new; end", "Box.@@kept"],
    "a String's variable" => ["BOX = +''; BOX.instance_variable_set(:@kept, Held.new)", "BOX.@kept"],
    "an Array's variable" => ["BOX = []; BOX.instance_variable_set(:@kept, Held.new)", "BOX.@kept"],
    "an inherited Struct member" => ["BOX = Class.new(Struct.new(:id, :kept)).new(1, Held.new)", "BOX.kept"],
    "a Hash's value" => ["BOX = { 1 => Held.new }", "BOX[*]"],
    "a Hash's key" => ["BOX = { Held.new => 1 }", "BOX.keys[*]"],
    "an element of a shared Array" => ["BOX = [*1..200, Held.new][10..]", "BOX[*]"],
    "a fiber local" => ["Thread.main[:kept] = Held.new", "Thread.main[:kept]"],
    "a thread variable" => ["Thread.main.thread_variable_set(:kept, Held.new)",
                            "Thread.main.thread_variable_get(:kept)"],
    "a captured local" => ["def self.make(other, kept) = -> {}; BOX = make([], Held.new)", "BOX.binding.kept"],
    "a local of an outer scope" => ["def self.make(kept) = 1.then { |inner| -> {} }; BOX = make(Held.new)",
                                    "BOX.binding.kept"],
    "a Binding's local" => ["def self.make(kept) = binding; BOX = make(Held.new)", "BOX.kept"],
    "a block's self" => ["BOX = Held.new.instance_eval { -> {} }", "BOX.self"],
    "a Method's receiver" => ["BOX = Held.new.method(:to_s)", "BOX.self"],
    "a method of a class with a prepended module" => [
      "class Box; prepend Module.new; define_method(:run, &Held.new.instance_eval { -> {} }); end",
      "Box.instance_methods[*].self"
    ],
    "a prepended module" => ["class Box; prepend Module.new { @kept = Held.new }; end", "Box.ancestors[*].@kept"],
    "an included module" => ["module Box; include Module.new { @kept = Held.new }; end", "Box.ancestors[*].@kept"],
    "a module included behind prepended ones" => [
      "class Box; def run = 1; 3.times { prepend Module.new }; include Module.new { @kept = Held.new }; end",
      "Box.ancestors[*].@kept"
    ],
    "a module that extends a class" => ["class Box; extend Module.new { @kept = Held.new }; end",
                                        "Box.singleton_class.ancestors[*].@kept"],
    "a module that extends an object" => ["BOX = Object.new.extend(Module.new { @kept = Held.new })",
                                          "BOX.singleton_class.ancestors[*].@kept"],
    "a class method's variable that is no class_attribute" => [
      "class Box; def self.keep(value) = define_singleton_method(:kept) { value }; end; Box.keep(Held.new)",
      "Box.singleton_class.instance_methods[*].binding.value"
    ],
    "a writer's variable that another block captured" => [
      "module Box; def self.kept=(value); @block = -> {}; end; end; Box.kept = Held.new", "Box.@block.binding.value"
    ],
    "an enabled TracePoint" => ["Held.new.instance_eval { TracePoint.new(:class) {}.enable }",
                                "<enabled TracePoint>.<Proc>.self"],
    "a signal handler" => ["Held.new.instance_eval { trap('USR1') {} }", "Signal.trap.self"],
    "a signal handler that is no block" => ["class Held; def call(_) = nil; end; trap('USR1', Held.new)",
                                            "Signal.trap"],
    "a Ractor's local" => ["Ractor.current[:kept] = [Held.new]", "Ractor.current.<Array>[*]"],
    "a trace_var block" => ["Held.new.instance_eval { trace_var(:$traced) {} }", "<global or trace_var>.self"],
    "an exit block" => ["Held.new.instance_eval { at_exit {} }", "at_exit.self"],
    "a finalizer" => ["class Held; def call(_) = nil; end; ObjectSpace.define_finalizer(BOX = Object.new, Held.new)",
                      "ObjectSpace.define_finalizer[*]"]
  }.each do |holder, (source, path)|
    it "names #{holder}" do
      expect(paths_after(source)).to eq([path])
    end
  end

  it "names the VM's own tables in plain words" do
    source = <<~RUBY
      require "coverage"
      Coverage.start
      require "ostruct"
    RUBY
    paths = ["(internal Array)", "(internal Hash)"].flat_map { |held| paths_after(source, held:, limit: 9999) }
    starts = paths.filter_map { |path| path[/\A<VM .*?>/] }.uniq
    expect(starts).to include("<VM coverage data>", "<VM loaded features>")
    expect(starts).to all(match(/\A<VM (coverage data|loaded features|internals|object \w+|interned strings)>/))
  end

  it "names the VM's roots in a dump" do
    paths = ruby_json(<<~RUBY)
      require "objspace"
      class Held; def call(_) = nil; end
      Thread.new { trap("USR1", Held.new) && Held.new.instance_eval { TracePoint.new(:class) {}.enable } }.join
      File.open("\#{__dir__}/dump.json", "w") { |output| ObjectSpace.dump_all(output:) }
      puts JSON.generate(HeapScope::Heap.load("\#{__dir__}/dump.json").paths_to(Held).map(&:path))
    RUBY
    expect(paths).to contain_exactly("Signal.trap", "<enabled TracePoint>.<Proc>.self")
  end

  it "names the VM's roots in a heap that 1.0 saved" do
    heap = HeapScope::Heap.load(Dir[File.join(Subprocess::ROOT, "spec/fixtures/released-1.0/*.heap")].first)
    expect(heap.paths_to("(internal Array)", limit: 9999).map(&:path)).to include("<pinned by C code>")
  end

  it "names a Data member", if: defined?(Data) do
    expect(paths_after("BOX = Data.define(:id, :kept).new(1, Held.new)")).to eq(["BOX.kept"])
  end

  it "names fiber storage", if: Fiber.respond_to?(:[]) do
    expect(paths_after("BOX = Fiber.new(storage: { kept: Held.new }) {}")).to match([/\ABOX.*:kept/])
  end

  it "names a parked fiber's fiber locals and local variables" do
    source = <<~RUBY
      BOX = Fiber.new { Thread.current[:kept] = Held.new; local = Held.new; Fiber.yield }
      BOX.resume
    RUBY
    expect(paths_after(source)).to contain_exactly("BOX[:kept]", "BOX.<stack>.local")
  end

  it "names other threads and their local variables" do
    source = <<~RUBY
      def self.work(kept) = sleep
      threads = [Thread.new { work(Held.new) }, Thread.new { Thread.current[:kept] = Held.new; sleep }]
      threads.first.name = "worker"
      Thread.pass until threads.all?(&:stop?)
    RUBY
    expect(paths_after(source)).to contain_exactly('Thread "worker".<stack>.kept', "Thread.list[*][:kept]")
  end

  it "names an anonymous class after its nearest named superclass" do
    expect(paths_after("BOX = Class.new(Class.new(Held)).new", held: "(anonymous Held)")).to eq(["BOX"])
  end

  it "follows no weak reference" do
    expect(paths_after("BOX = ObjectSpace::WeakMap.new; GC.disable; BOX[BOX] = Held.new")).to be_empty
  end

  it "leaves out what only heapscope's own objects hold" do
    expect(paths_after("BOX = HeapScope::Error.new; BOX.instance_variable_set(:@kept, [Held.new])")).to be_empty
  end
end
