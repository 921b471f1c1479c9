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

  describe "a launcher" do
    # Whether the command counts as a library, once it has changed its title and its folder as a server does.
    def library?(name, source, through: [])
      FileUtils.mkdir_p(File.join(root, "bin"))
      File.write(File.join(root, "bin", name), "#{source}\nrequire_relative '../server'")
      File.write(File.join(root, "server.rb"), <<~RUBY)
        Gem.loaded_specs["pitchfork"] = Gem::Specification.new("pitchfork", "1") { _1.executables = ["pitchfork"] }
        $0 = "worker 1"
        Dir.chdir("bin")
        p caller_locations.select { _1.path.end_with?("bin/#{name}") }
                          .map { _1.path.start_with?(*HeapScope.const_get(:LibraryPaths).prefixes) }.uniq
      RUBY
      JSON.parse(run_command(*Subprocess::RUBY, "-rheapscope", *through, "bin/#{name}", chdir: root).check!.stdout)
    end

    it "is a command that only hands over, whatever its name" do
      expect(%w[jobs unicorn].map { library?(_1, "# What to do\nENV['A'] ||= \"\#{1}\"") }).to all(eq([true]))
      expect(library?("jobs", "", through: ["-e", "load File.expand_path(ARGV.shift)"])).to eq([true])
    end

    it "is a command that a loaded gem has too, whatever its code" do
      expect(library?("pitchfork", "def patch = nil")).to eq([true])
    end

    it "is no script, and no command with code of its own" do
      expect([library?("jobs.rb", ""), library?("import", "3.times { [] }")]).to all(eq([false]))
    end
  end
end
