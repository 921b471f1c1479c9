# frozen_string_literal: true

RSpec.describe "The layout" do
  def entries(folder) = Dir.children(File.join(Subprocess::ROOT, folder)) - ["native"]
  def folders(folder) = entries(folder).select { File.directory?(File.join(Subprocess::ROOT, folder, _1)) }
  def sources(folder) = Dir.glob("**/*.rb{,s}", base: File.join(Subprocess::ROOT, folder)).map { _1[/.*(?=\.)/] }

  it "has at most 30 entries at the top of lib/heapscope" do
    expect(entries("lib/heapscope").size).to be <= 30
  end

  it "has the same rooms in lib, sig and spec, and in that order in the manual" do
    expect(%w[lib sig spec].map { folders("#{_1}/heapscope") }).to all(match_array(Rooms::ORDER))
    manual = File.read(File.join(Subprocess::ROOT, "docs/architecture.md"), encoding: "UTF-8")
    expect(manual.scan(%r{^\| `(\w+)/` \|}).flatten).to eq(Rooms::ORDER)
  end

  it "has a file of signatures only where there is a file of code" do
    expect(sources("sig/heapscope") - sources("lib/heapscope")).to eq(["native"])
  end

  it "lets a room use only those before it" do
    expect(Rooms.new(File.join(Subprocess::ROOT, "lib/heapscope")).violations).to be_empty
  end

  it "would notice a later room's constant, module function or file" do
    Dir.mktmpdir do |dir|
      { "support/early.rb" => 'require_relative "../api/late"; module HeapScope; Early = [Late, HeapScope.late]; end',
        "api/late.rb" => "module HeapScope; class Late < Early; end; def self.late = 1; end" }.each do |file, source|
        FileUtils.mkdir_p(File.dirname(path = File.join(dir, file)))
        File.write(path, source)
      end
      expect(Rooms.new(dir).violations.map { _1.delete_prefix("support/early.rb uses ") })
        .to contain_exactly("Late", "HeapScope.late", "api/late.rb")
    end
  end

  it "reaches no private method or constant by name" do
    files = Dir[File.join(Subprocess::ROOT, "lib/**/*.rb")]
    expect(files.select { File.binread(_1).match?(/\b(send|__send__|const_get)\b\(/) }).to be_empty
  end
end
