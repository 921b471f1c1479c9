# frozen_string_literal: true

RSpec.describe "The layout" do
  def entries(folder) = Dir.children(File.join(Subprocess::ROOT, folder)) - ["native"]
  def folders(folder) = entries(folder).select { File.directory?(File.join(Subprocess::ROOT, folder, _1)) }
  def sources(folder) = Dir.glob("**/*.rb{,s}", base: File.join(Subprocess::ROOT, folder)).map { _1[/.*(?=\.)/] }
  def code = Dir[File.join(Subprocess::ROOT, "lib/**/*.rb")].flat_map { File.binread(_1).lines }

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

  it "would notice a use of classic/, even from a file at the top" do
    Dir.mktmpdir do |dir|
      Dir.mkdir(File.join(dir, "classic"))
      File.write(File.join(dir, "classic/view.rb"), "module HeapScope; class View; end; end")
      File.write(File.join(dir, "rake.rb"), "HeapScope::View.new")
      expect(Rooms.new(dir).violations).to eq(["rake.rb uses View"])
    end
  end

  # Graph belongs to the room that has Graph::Path, so the check of rooms does not see this.
  it "makes no Graph, whose methods are in classic/" do
    expect(code.grep(/\bGraph\.new\b/)).to be_empty
  end

  it "reaches no private method or constant by name" do
    expect(code.grep(/\b(send|__send__|const_get)\b\(/)).to be_empty
  end
end
