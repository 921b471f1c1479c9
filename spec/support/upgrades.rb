# frozen_string_literal: true

# Heaps and dumps of one program in two checkouts, before and after an upgrade. That takes the gem palette's table from
# 4,000 Strings of 1,000 bytes to 6,000, adds the gem brush with 200 classes of 10 KB, and drops the gem chalk.
RSpec.shared_context "with heaps around an upgrade" do
  before(:context) do
    @upgrade = Dir.mktmpdir("heapscope-upgrade")
    table = ->(count) { "Array.new(#{count}) { _1.to_s.ljust(1000) }" }
    words = ("a".."z").to_a.product(("a".."z").to_a).first(200).map(&:join)
    brush = "module Brush; #{words.map { "class Tip#{_1}; DATA = #{table[10]}; end" }.join("\n")}; end"
    { "old" => { "palette-1.0.0" => "module Palette; @table = #{table[4000]}; end",
                 "chalk-1.0.0" => "CHALK = #{table[500]}" },
      "new" => { "palette-2.1.0" => "module Palette; @table = #{table[6000]}; end", "brush-0.1.0" => brush } }
      .each do |side, gems|
      gems.each do |name, source|
        FileUtils.mkdir_p(folder = File.join(@upgrade, side, "gems", name))
        File.write("#{folder}/gem.rb", source)
      end
      run_ruby(<<~'RUBY', File.join(@upgrade, side)).check!
        require "objspace"
        Dir["#{ARGV[0]}/gems/*/gem.rb"].each { require _1 }
        GC.start
        HeapScope::Heap.capture.save("#{ARGV[0]}.heap")
        File.open("#{ARGV[0]}.json", "w") { |output| ObjectSpace.dump_all(output:) }
      RUBY
    end
  end

  after(:context) { FileUtils.remove_entry(@upgrade) }

  def against(later, earlier) = ["heap", File.join(@upgrade, later), "--against", File.join(@upgrade, earlier)]
end
