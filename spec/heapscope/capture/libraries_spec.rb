# frozen_string_literal: true

require "fileutils"
require "zlib"

RSpec.describe "a heap's libraries" do
  include_context "with an agent"

  # Each case plants a whole number of megabytes, which is far more than the rest of a row.
  def megabytes(rows) = rows.to_h { [_1[:name], _1[:bytes] >> 20] }.except("ruby", "heapscope", "bundler", "(shared)")

  def write(files)
    files.each do |path, text|
      FileUtils.mkdir_p(File.dirname(path))
      File.write(path, text)
    end
  end

  def gem_files(folder, name, source)
    spec = "Gem::Specification.new(#{name.dump}, '1.0') { _1.summary = 'x'; _1.authors = ['x'] }"
    { "#{folder}/#{name}.gemspec" => spec, "#{folder}/lib/#{name}.rb" => source }
  end

  def install(name, source, home: "home")
    files = gem_files("#{home}/gems/#{name}-1.0", name, source)
    write(files.merge("#{home}/specifications/#{name}-1.0.gemspec" => files.values.first))
  end

  def holding(name, size) = "module #{name}; DATA = 'x' * (#{size} << 20); end"

  def libraries(source, env: {}, chdir: ".")
    env = { "GEM_HOME" => File.expand_path("home"), **env }
    ruby_json("#{source}\nGC.start; puts JSON.generate(HeapScope::Heap.capture.libraries)", env:, chdir:)
  end

  it "add up to the heap, largest first" do
    heap = HeapScope::Heap.capture
    rows = heap.libraries

    expect([rows.sum { _1[:bytes] }, rows.sum { _1[:objects] }]).to eq([heap.total_bytes, heap.object_count])
    expect(rows).to eq(rows.sort_by { [-_1[:bytes], _1[:name]] }).and all(satisfy { _1.keys == %i[name bytes objects] })
    expect(rows.map { _1[:name] }).to include("app", "ruby", "(shared)", "rspec-core", "heapscope")
  end

  it "give data to the gem whose constant or variable holds it, wherever that stands" do
    install("paint", <<~RUBY)
      String::PAINT = "x" * (1 << 20)
      class Paint
        @@themes = { dark: "x" * (2 << 20) }
        class << self; attr_accessor :cache; end
        captured = "x" * (4 << 20)
        define_method(:read) { captured }
      end
    RUBY
    rows = libraries("require 'paint'; Paint.cache = ['x' * (8 << 20)]; Paint::MINE = 'x' * (16 << 20); Alias = Paint")

    expect(megabytes(rows)).to eq("paint" => 15, "app" => 16)
  end

  it "give a gem about what the heap gains by loading it" do
    methods = Array.new(300) { "def m#{_1}(list) = [#{"list.map { |it| [it, 'text', it.size + #{_1}] }, " * 20}]" }
    install("large", "class String\n#{methods.join("\n")}\nend")
    without, with = ["", "require 'large'"].map { libraries("gem 'large'; #{_1}") }

    expect(with.find { _1[:name] == "large" }[:bytes])
      .to be_within(10).percent_of(with.sum { _1[:bytes] } - without.sum { _1[:bytes] })
  end

  it "share what two gems hold alike, and what only a global or a thread holds" do
    install("one", "module One; @text = $both; end")
    install("two", "module Two; @text = $both; end; class Store; def initialize = @text = 'x' * (16 << 20); end")
    rows = libraries(<<~RUBY)
      $both, $alone, Thread.current[:text] = [8, 8, 8].map { "x" * (_1 << 20) }
      require "one"; require "two"
      $store = Store.new
    RUBY

    expect(megabytes(rows)).to eq("one" => 0, "two" => 16, "app" => 0)
    expect(rows.find { _1[:name] == "(shared)" }[:bytes]).to be_between(24 << 20, 27 << 20)
  end

  it "give a script's own variables to the app" do
    expect(megabytes(libraries("rows = 'x' * (4 << 20)"))).to eq("app" => 4)
  end

  it "give evaluated code to the file that it names, or else to its class" do
    install("maker", <<~'RUBY')
      require "erb"
      class Maker
        def self.literal(size) = "x" * (size << 20)
        def self.add(target) = target.class_eval("def named = '#{literal(1)}'", __FILE__, __LINE__)
        class_eval("def unnamed = '#{literal(2)}'")
        ERB.new(literal(4)).def_method(self, "template")
      end
    RUBY
    rows = libraries(<<~'RUBY')
      class Page; end
      Thread.new do
        require "maker"
        Maker.add(Page)
        ERB.new("y" * (8 << 20)).def_method(Maker, "view", File.expand_path("view.html.erb"))
      end.join
    RUBY

    expect(megabytes(rows)).to eq("maker" => 7, "app" => 8)
  end

  it "know a C extension's classes" do
    write("home/extensions/any/1.0/leaky-1.0/leaky.so" => File.binread(LeakyExtension.path))
    rows = libraries(<<~RUBY)
      require "./home/extensions/any/1.0/leaky-1.0/leaky"
      Leaky.instance_variable_set(:@kept, "x" * (2 << 20))
    RUBY

    expect(megabytes(rows)).to eq("leaky" => 2, "app" => 0)
  end

  it "count the standard library and default gems as ruby" do
    before, after = [0, 8].map { libraries("require 'ipaddr'; IPAddr.instance_variable_set(:@a, 'x' * (#{_1} << 20))") }

    expect([before, after].map { |rows| rows.find { _1[:name] == "ruby" }[:bytes] }.reduce(:-).abs)
      .to be_within(1).percent_of(8 << 20)
  end

  it "know Bundler's path, git and vendored gems" do
    write(gem_files("shop/engines/billing", "pay", holding("Pay", 1)))
    write(gem_files("repository/forked", "forked", holding("Forked", 2)))
    install("vendored", holding("Vendored", 4), home: "shop/vendor/bundle/ruby/#{RbConfig::CONFIG["ruby_version"]}")
    git = "git init -q . && git add . && git -c user.name=x -c user.email=x@example.com commit -qm x"
    run_command("sh", "-c", git, chdir: "repository").check!
    write("shop/Gemfile" => "gem 'pay', path: 'engines/billing'; gem 'vendored'\n" \
                            "gem 'forked', git: #{File.expand_path("repository").dump}")
    env = { "BUNDLE_PATH" => "vendor/bundle", "BUNDLE_GEMFILE" => File.expand_path("shop/Gemfile") }
    run_command(RbConfig.ruby, "-rbundler", "-rbundler/cli", "-e", "Bundler::CLI.start(%w[install --local])",
                env:).check!
    rows = libraries("require 'bundler/setup'; Bundler.require; #{holding("Shop", 8)}", env:, chdir: "shop")

    expect(megabytes(rows)).to include("pay" => 1, "forked" => 2, "vendored" => 4, "app" => 8)
  end

  it "give the app the classes and the namespaces that Zeitwerk loads", :native_gems do
    write("app/admin/billing/invoice.rb" => "class Admin::Billing::Invoice; @rows = 'x' * (1 << 20); end")
    rows = libraries(<<~RUBY)
      require "zeitwerk"
      Zeitwerk::Loader.new.tap { _1.push_dir("app") }.tap(&:setup).eager_load
      Admin.instance_variable_set(:@settings, "x" * (2 << 20))
    RUBY

    expect(megabytes(rows)).to eq("zeitwerk" => 0, "app" => 3)
  end

  it "are the same in a saved heap, which names no folder" do
    install("paint", holding("Paint", 2))
    live = libraries("require 'paint'; heap = HeapScope::Heap.capture; heap.save('a.heap'); " \
                     "puts JSON.generate(heap.libraries); exit")

    expect(HeapScope::Heap.load("a.heap").libraries).to eq(live).and include(include(name: "paint"))
    expect(saved_body("a.heap")).not_to include(Dir.pwd, Subprocess::ROOT, "paint-1.0", "/usr/")
  end

  it "are in the agent's captures, forked or not" do
    install("paint", holding("Paint", 2))
    with_app("require_relative 'home/gems/paint-1.0/lib/paint'; #{holding("Shop", 4)}") do |app|
      heaps = [heap_of(app.pid), heap_of(app.pid, "--in-process")]

      expect(heaps.map { megabytes(_1.libraries) }).to all(eq("paint" => 2, "app" => 4))
    end
  end

  it "are in the captures that the recorder takes" do
    libraries("#{holding("Shop", 4)}; File.open('a.heap', 'wb') { HeapScope.const_get(:Lines).new.capture(_1) }")

    expect(megabytes(HeapScope::Heap.load("a.heap").libraries)).to eq("app" => 4)
  end

  it "are found without asking Rails for its root" do
    expect(libraries("module Rails; def self.root = abort; end")).to include(include(name: "app"))
  end
end
