# frozen_string_literal: true

require "set"

RSpec.describe "the inventories" do
  after { HeapScope.reset_config! }

  describe HeapScope::Globals do
    it "triggers no autoload and no warning, and leaves ARGV alone" do
      result = run_ruby(<<~RUBY, "first", "second")
        require "English"
        $VERBOSE = Warning[:deprecated] = true
        module App
          autoload :Lazy, "/no/such/file"
          OLD = [1]
          deprecate_constant :OLD
        end
        $unset if false
        p HeapScope::Globals.inventory(max_entries: nil).map { _1[:name] }.grep(/App/), ARGV
      RUBY
      expect([result.stdout, result.stderr]).to eq([%(["App::OLD"]\n["first", "second"]\n), ""])
    end

    it "lists globals and collection constants with their sizes" do
      inventory, globals, constants = ruby_json(<<~RUBY)
        require "set"
        $log = Array.new(700, 1)
        module App; SEEN = Set.new(1..9000); NAME = "app"; end
        puts [HeapScope::Globals.inventory(max_entries: 2), HeapScope::Globals.global_variables_inventory,
              HeapScope::Globals.constant_registry_hints].to_json
      RUBY
      expect(inventory).to match([include(kind: "global_variable", name: "$log", class: "Array", size_hint: 700),
                                  include(kind: "constant", name: "App::SEEN", class: "Set", size_hint: 9000)])
      expect(globals).to include(include(name: "$stdout", size_hint: 1)).and all(include(kind: "global_variable"))
      expect(constants.map { |row| row[:name] }.grep(/^App|^HeapScope/)).to eq(["App::SEEN"])
    end

    it "gives size hints without running the value's code" do
      liar = Class.new(Array) { def size = raise }.new(2)
      expect([liar, { a: 1, b: 2 }, Set[1, 2, 3], "text", BasicObject.new].map { described_class.size_hint(_1) })
        .to eq([2, 2, 3, 1, 1])
    end

    it "raises HS004 above 50 more entries, and high above double" do
      previous, current = [[10, 100, 100], [60, 200, 201]].map do |sizes|
        %w[$near $medium $high].zip(sizes).map { |name, size_hint| { name:, size_hint: } }
      end
      expect(described_class.growing_findings(previous:, current:).map { [_1.code, _1.subject, _1.severity] })
        .to eq([["HS004", "$medium", :medium], ["HS004", "$high", :high]])
    end
  end

  describe HeapScope::Closures do
    it "gives each block what it alone keeps, and leaves out garbage" do
      rows = ruby_json(<<~RUBY)
        def own(value) = ->(_a, _b) { value }
        def sharing(value) = proc { value }
        def dropped(value) = proc { value }
        def build(shared = "s" * 3_000_000) = [own("x" * 1_000_000), sharing(shared), sharing(shared)]
        GC.disable
        BLOCKS = build
        10.times { dropped("g" * 2_000_000) }
        puts HeapScope::Closures.inventory.select { _1[:allocation]&.include?("program.rb") }.to_json
      RUBY
      expect(rows).to match([
                              include(class: "Proc", lambda: true, arity: 2, allocation: /:1\z/, approximate: false,
                                      approx_retained: be_within(1000).of(1_000_000)),
                              *[include(lambda: false, allocation: /:2\z/, approx_retained: be < 1000)] * 2
                            ])
    end

    it "keeps to its limit" do
      expect(described_class.inventory(limit: 3).size).to eq(3)
    end

    it "raises HS006 above 500,000 bytes" do
      rows = [{ allocation: "a.rb:1", approx_retained: 500_000 }, { allocation: "b.rb:2", approx_retained: 500_001 }]
      expect(described_class.findings(rows).map { [_1.code, _1.subject] }).to eq([%w[HS006 b.rb:2]])
    end
  end

  describe HeapScope::Fibers do
    it "lists running, suspended and finished fibers with their keys" do
      rows, ids = ruby_json(<<~RUBY)
        Thread.current[:mine] = 1
        PARKED = Fiber.new { Thread.current[:body] = "x" * 100_000; Fiber.yield }.tap(&:resume)
        DONE = Fiber.new {}.tap(&:resume)
        puts [HeapScope::Fibers.inventory, [Fiber.current, PARKED, DONE].map(&:object_id)].to_json
      RUBY
      expect(ids.map { |id| rows.find { |row| row[:object_id] == id } })
        .to match([include(alive: true, storage_keys: include(":mine")),
                   include(alive: true, storage_keys: [":body"], storage_size: 1, retained_bytes: be > 100_000),
                   include(alive: false, storage_size: 0)])
    end
  end

  it "refuses to walk in production_safe" do
    HeapScope.config.mode = :production_safe
    [HeapScope::Globals, HeapScope::Closures, HeapScope::Fibers].each do |inventory|
      expect { inventory.inventory }.to raise_error(HeapScope::CapabilityError, /production_safe/)
    end
  end

  describe "for a report" do
    def attributes = HeapScope.const_get(:Inventories).for_report(HeapScope.config)

    it "survives saving and loading" do
      Thread.current[:heavy] = ["x" * 20_000_000]
      report = HeapScope::Report.from_h(JSON.parse(HeapScope::Report.new(**attributes).to_json))
      expect(report.dominators.first.transform_keys(&:to_sym)).to include(note: "Held by Thread.main[:heavy].")
      expect([report.thread_locals, report.fibers, report.globals, report.closures].map(&:size))
        .to all(be_between(1, 20))
    ensure
      Thread.current[:heavy] = nil
    end

    it "follows the settings" do
      HeapScope.configure { |config| config.detect_closures = config.detect_thread_locals = false }
      expect(attributes.keys).to eq(%i[fibers globals])
      HeapScope.config.mode = :production_safe
      expect(attributes).to eq({})
    end
  end
end
