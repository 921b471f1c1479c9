# frozen_string_literal: true

RSpec.describe "a dump from before Ruby 3.1" do
  def fixture(name) = File.join(Subprocess::ROOT, "spec/fixtures/old-dumps", name)
  def paths(heap, name) = heap.paths_to(name).to_h { [_1.path, _1.count] }

  %w[2.6 2.7].each do |version|
    it "has the classes and paths of the program that Ruby #{version} ran" do
      heap = HeapScope::Heap.load(fixture("ruby-#{version}.json.gz"))

      expect(paths(heap, "Shop::Order")).to eq("Shop.<Array>[*]" => 500)
      expect(paths(heap, "Shop::Special")).to eq("Thread.main.<stack>[*]" => 11, "Shop.<Array>[*]" => 3)
      expect(paths(heap, "(anonymous Shop::Special)")).to eq("Shop.<Array>[*]" => 7)
      expect(paths(heap, "(anonymous Shop::Order)").values).to eq([1])
      expect(paths(heap, "(anonymous BasicObject)")).to be_empty
    end
  end

  # Ruby 3.0 writes what 3.1 does, without three keys.
  it "gives the same heap as with the keys that Ruby 3.1 added", if: RUBY_VERSION < "3.2" do
    Dir.mktmpdir do |dir|
      whole, old = %w[whole old].map { File.join(dir, _1) }
      run_command(RbConfig.ruby, fixture("program.rb"), whole).check!
      File.binwrite(old, File.binread(whole).gsub(/, "(?:superclass|real_class_name)":"[^"]*"|, "singleton":true/, ""))
      answers = [whole, old].map do |file|
        heap = HeapScope::Heap.load(file)
        [heap.top_retainers(limit: 100), HeapScope.const_get(:HeapOutline).new(heap).all_classes]
      end

      expect(File.size(old)).to be < File.size(whole)
      expect(answers.last).to eq(answers.first)
    end
  end
end
