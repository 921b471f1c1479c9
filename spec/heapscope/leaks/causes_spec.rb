# frozen_string_literal: true

RSpec.describe "A leak's cause" do
  def told(setup, work) = hunted(setup, work, "cycles: 8")

  # A gem whose name ends in a number, and which keeps a list on each class that it extends.
  def steps_gem = <<~'RUBY'
    require "fileutils"
    FileUtils.mkdir_p(["#{__dir__}/home/gems/steps-2-1.0/lib", "#{__dir__}/home/specifications"])
    File.write("#{__dir__}/home/specifications/steps-2-1.0.gemspec", 'Gem::Specification.new("steps-2", "1.0")')
    File.write("#{__dir__}/home/gems/steps-2-1.0/lib/steps.rb", <<~GEM)
      module Steps
        def self.extended(base) = base.start
        def start = @steps = []
        def step(name) = @steps << name
      end
    GEM
    Gem.paths = { "GEM_PATH" => "#{__dir__}/home" }
    gem "steps-2"
    require "steps"
    class Shop; extend Steps; end
  RUBY

  {
    "keys are threads that have finished" => "Thread.new { TABLE[Thread.current] = Hash.new { 0 } }.join",
    "keys are fibers that have finished" => "Fiber.new { TABLE[Fiber.current] = 1 }.resume",
    "keys are IOs that are closed" => "File.open(__FILE__) { TABLE[_1] = 1 }",
    "entries are threads that have finished" => "LIST << Thread.new {}.join",
    "keys are Query objects that are compared by identity, so each new one adds an entry. Nothing else holds" =>
      "TABLE[Query.new] = Hash.new { 0 }",
    "keys are String objects that are compared by identity" => "SAME[+'key'] = 1",
    "keys are Pair objects that nothing else holds" => "TABLE[Pair.new(rand)] = 1"
  }.each do |cause, work|
    it "is that its #{cause}" do
      setup = "TABLE = {}; LIST = []; SAME = {}.compare_by_identity; Pair = Struct.new(:x); class Query; end"
      result = told(setup, "5.times { #{work} }")
      expect(result[:text]).to include("Hypothesis  Its #{cause}")
      expect(result[:codes]).not_to include("HS005")
    end
  end

  it "does not call keys lost while something else holds them" do
    setup = "class Query; end; QUERIES = Array.new(50) { Query.new }; LEFT = (0...50).to_a; TABLE = {}"
    text = told(setup, "5.times { TABLE[QUERIES[LEFT.pop]] = +'row' }")[:text]
    expect(text).to include("compared by identity")
    expect(text).not_to include("Nothing else holds")
  end

  it "is no callback for a name's sake, nor for a large object that has a block" do
    setup = "class Link; def initialize = (@buffer = 'x' * 5000; @done = -> {}); end; HOOK_IDS = []; LINKS = []"
    expect(told(setup, "5.times { HOOK_IDS << +'id'; LINKS << Link.new }"))
      .to include(holders: %w[LINKS HOOK_IDS], codes: satisfy { !_1.include?("HS005") })
  end

  it "is a callback for wrapped blocks under any name, and gives the block's line" do
    setup = "class Row; def initialize(block) = @block = block; end; ROWS = []\ndef watch = ROWS << Row.new(-> {})"
    expect(told(setup, "5.times { watch }")).to include(codes: include("HS005"), text: /written at \S*program.rb:\d+/)
  end

  it "is a finalizer that holds its object, also beside the table that it was meant to clear", :hook do
    setup = <<~RUBY
      NAMES = {}
      class Term; def initialize(name) = (@name = name; @text = "x" * 500); end
      def intern(name, term = Term.new(name))
        NAMES[name] = 1
        ObjectSpace.define_finalizer(term, proc { NAMES.delete(name) })
      end
    RUBY
    expect(told(setup, "20.times { intern(rand.to_s.freeze) }")[:text]).to match(/finalizer of \S*program.rb:5 in a/)
  end

  it "is data in names for Symbols, and no line of heapscope's", :hook do
    text = hunted("", "200.times { Module.new.attr_reader(\"a\#{rand(1e12)}\") }", "within: 1")[:text]
    expect(text).to match(/Change \S*program.rb:\d+ to keep its data in a Hash/)
    expect(text).not_to include("lib/heapscope/")
  end

  it "is new definitions for a module, which nobody can clear", :hook do
    text = told("module Views; end", "20.times { Views.const_set(\"V\#{rand(1e12)}\", +'') }")[:text]
    expect(text).to include("are defined on Views under new names")
  end

  it "is nothing for code that one run required, unless data came with it" do
    result = ruby_json(<<~RUBY)
      File.write("\#{__dir__}/rows.rb", "module Rows; ALL = Array.new(20_000) { 'row' * 20 }; end")
      reports = ["optparse", "\#{__dir__}/rows.rb"].map { |file| HeapScope.measure { require file } }
      puts JSON.generate(verdicts: reports.map(&:verdict), text: reports.join)
    RUBY
    expect(result).to include(verdicts: %w[healthy leaking], text: /code that was loaded|Set aside/)
    expect(result[:text]).not_to include("clear Object")
  end

  it "has the line that stores, where a holder gains no new object" do
    setup = "class Tally\n@ids = []\ndef self.note(id) = @ids << id\nend"
    expect(told(setup, "50.times { Tally.note(1) }")[:text]).to match(/Stored +\S*program.rb:3$.*clear @ids\.$/m)
  end

  it "names in full the gem that writes a variable on the app's class" do
    expect(told(steps_gem, "20.times { Shop.step(+'') }")[:text])
      .to include("@steps is private to steps-2, so", "read steps-2-1.0/lib/steps.rb:4, which stores the entries")
  end

  it "knows the writers and the keys from saved heaps" do
    text = ruby_json(<<~RUBY)[:text]
      #{steps_gem}
      module Billing; SEEN = {}; end
      files = Array.new(6) do |at|
        300.times { Shop.step("x" * 2000); Billing::SEEN[Fiber.new {}.tap(&:resume)] = "y" * 2000 }
        HeapScope::Heap.capture.save("\#{__dir__}/\#{at}.heap")
      end
      series = HeapScope.const_get(:HeapSeries).new
      files.each { series.add(HeapScope::Heap.load(_1), _1) }
      puts JSON.generate(text: series.report.to_s)
    RUBY
    expect(text).to include("@steps is private to steps-2", "Delete each entry from SEEN when its fiber ends.\n")
  end

  it "shows the start of a fiber's key that is written in the code, and no more" do
    setup = "def tags = Thread.current[:\"log_tags:\#{$user}\"] ||= []; $user = %w[bob example.com].join('@')"
    after = "HeapScope::Heap.load(HeapScope::Heap.capture.save(__FILE__ + '.heap')).paths_to('Object').map(&:path)"
    expect(hunted(setup, "20.times { tags << Object.new }", "cycles: 8", after:))
      .to include(holders: ["Thread.main[:log_tags:*]"], after: include("Thread.main[:log_tags:*][*]"))
  end

  context "with native memory" do
    def lost(work) = told(LeakyExtension.loading, "100.times { |index| (#{work}) rescue nil }")[:text]

    it "is a raise, if only the calls that raise lose it" do
      expect(lost("Leaky.around(20_000) { raise 'no' if index.odd? }"))
        .to include("in `around`, and loses it when that call raises")
    end

    it "is no raise, if calls that return lose it too" do
      expect(lost("Leaky.lose_and_check(10_000, (+'' if index % 4 > 0))"))
        .to include("in `lose_and_check` that is never freed")
    end
  end

  it "is not heapscope's own memory, in the parts of RSS or as the allocator's" do
    setup = <<~'RUBY'
      names = ("Aaaa"..).first(300)
      names.each { |name| Object.const_set(name, Module.new).then { |mod| names.each { mod.const_set(_1, +"") } } }
    RUBY
    after = "report.summary[:memory_parts].map { _1[:other] }.minmax"
    result = hunted(setup, "nil", "cycles: 8", after:)
    expect(result).to include(verdict: "healthy", codes: [])
    expect(result[:after].reverse.reduce(:-)).to be < 4 << 20
  end
end
