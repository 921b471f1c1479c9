# frozen_string_literal: true

RSpec.describe "A leak's advice" do
  it "names the gem whose private state grows and the line that feeds it, and does not say to clear it", :native_gems do
    result = hunted('require "nokogiri"; DOC = Nokogiri::XML("<a/>")', '20.times { DOC.create_element("b") }',
                    "cycles: 8")
    expect(result).to include(holders: ["DOC.@node_cache"], text: /private to nokogiri.*Change .*program.rb:\d+, which/)
    expect(result[:text]).not_to include("Bound or clear")
  end

  it "says to clear the app's own variable, also in a class that is autoloaded" do
    setup = <<~'RUBY'
      File.write(file = "#{__dir__}/audit.rb", "class Audit; def self.log = @log ||= []; end")
      autoload :Audit, file
    RUBY
    expect(hunted(setup, "Audit.log << Object.new", "cycles: 8")[:text]).to include("Bound or clear @log.\n")
  end

  it "is given for a deprecated module in a folder that is not ASCII, with no warning and under any locale" do
    setup = <<~'RUBY'
      Warning[:deprecated] = true
      def Warning.warn(*) = raise("warned")
      Dir.mkdir(folder = "#{__dir__}/\u00e9".b)
      File.write("#{folder}/old.rb", "module Old; public :puts; LOG = []; end; $add = Old::LOG.method(:push)")
      load "#{folder}/old.rb"
      Object.deprecate_constant(:Old)
    RUBY
    expect(hunted(setup, "$add.call(Object.new)", "cycles: 8", env: { "LC_ALL" => "C" }))
      .to include(holders: ["Old::LOG"], text: /Bound or clear LOG/)
  end

  it "does not say to clear what Ruby itself keeps" do
    text = hunted("class Importer; end", "Importer.include(Module.new)", "cycles: 8")[:text]
    expect(text).to include("Ruby itself keeps Importer.ancestors")
  end

  it "shows the line that stores the entry, behind those that make more bytes", :hook do
    setup = <<~RUBY
      def parts
        first = "a" * 3000
        second = "b" * 2000
        [first, second, third]
      end
      def third = "c" * 1000
      def keep(one, two, three) = LOG << Entry.new(one, two, three)
      Entry = Struct.new(:one, :two, :three)
      LOG = []
    RUBY
    expect(hunted(setup, "5.times { keep(*parts) }", "cycles: 8")[:text]).to match(/Stored +\S*program.rb:7$/)
  end

  {
    "a constant" => ["LOG = []", "LOG << +''"], "a global" => ["$log = []", "$log << +''"],
    "a name that is not ASCII" => ["Größe = []", "Größe << +''"],
    "a thread" => ["", "Thread.new { sleep }.name = %q(it's, \"ours\")"],
    "what Ruby keeps" => ["", "TracePoint.new(:class) {}.enable"]
  }.each do |holder, (setup, work)|
    it "suggests a pattern that ignores #{holder} when pasted, and says where" do
      text = hunted(setup, work, "cycles: 8")[:text]
      pasted = "HeapScope.config.ignore_patterns << #{text[/ignore it: (.*)/, 1]}"
      expect(text).to include("That pattern goes in HeapScope.config.ignore_patterns")
      expect(hunted("#{setup}; #{pasted}", work, "cycles: 8")).to include(verdict: "healthy")
    end
  end

  it "starts with a summary of many leaks, and shows the ten largest in full" do
    setup = 'LISTS = ("ListAa".."ListBn").map { Object.const_set(_1, []) }'
    result = hunted(setup, "LISTS.each_with_index { |list, at| list << ('x' * (at + 1) * 1000) }", "cycles: 8")
    expect(result[:text]).to match(/\A40 leaks found in 8 cycles\n\n +In all +\+\d+ KB a cycle\n +Holders +ListBn /)
    expect(result[:text].scan(/^(\w+)  \(Array\)/).flatten).to eq(result[:holders].first(10))
  end
end
