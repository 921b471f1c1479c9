# frozen_string_literal: true

require "fileutils"

RSpec.describe "library paths" do
  let(:root) { File.realpath(Dir.mktmpdir("heapscope-paths")) }

  after { FileUtils.remove_entry(root) }

  # Each file's short name, and whether it is a library's, as seen from `app` with gems installed in `gem_home`.
  def classify(files, app:, gem_home:, setup: "")
    chdir = FileUtils.mkdir_p(File.join(root, app)).first
    ruby_json(<<~RUBY, *files.map { |file| File.expand_path(file, root) }, chdir:)
      Gem.paths = { "GEM_HOME" => #{File.join(root, gem_home).dump} }
      #{setup}
      paths = HeapScope.const_get(:LibraryPaths)
      puts JSON.generate(ARGV.map { |file| [paths.shorten(file), file.start_with?(*paths.prefixes)] })
    RUBY
  end

  it "tells the app from the gems that are installed inside it" do
    files = %w[shop/app/cart.rb shop/vendor/gems/rack-3.0.1/lib/rack.rb shop/vendor/bundler/gems/pay-1a2b/lib/pay.rb]

    expect(classify(files, app: "shop", gem_home: "shop/vendor"))
      .to eq([["app/cart.rb", false], ["rack-3.0.1/lib/rack.rb", true], ["pay-1a2b/lib/pay.rb", true]])
  end

  it "knows Ruby's files and its own, and leaves others as they are" do
    files = [File.join(RbConfig::CONFIG["rubylibdir"], "erb.rb"), File.join(Subprocess::ROOT, "lib/heapscope.rb"),
             "shop-admin/a.rb"]

    expect(classify(files, app: "shop", gem_home: "gems")).to eq(
      [["ruby/erb.rb", true], ["heapscope-#{HeapScope::VERSION}/lib/heapscope.rb", true],
       ["#{root}/shop-admin/a.rb", false]]
    )
  end

  it "never takes the app for a library, even where it is installed as a gem" do
    expect(classify(%w[home/gems/shop-1.0/lib/shop.rb], app: "home/gems/shop-1.0", gem_home: "home"))
      .to eq([["lib/shop.rb", false]])
  end

  it "prefers Rails.root to the working directory" do
    setup = "module Rails; def self.root = File.dirname(Dir.pwd); end"

    expect(classify(%w[shop/app/cart.rb], app: "shop/tmp", gem_home: "gems", setup:)).to eq([["app/cart.rb", false]])
  end

  it "works after the working directory is deleted" do
    expect(classify(%w[gems/gems/rack-3.0.1/a.rb], app: "old", gem_home: "gems", setup: "Dir.rmdir(Dir.pwd)"))
      .to eq([["rack-3.0.1/a.rb", true]])
  end
end
