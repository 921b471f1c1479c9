# frozen_string_literal: true

require_relative "../rakelib/gems/tasks"

RSpec.describe "The precompiled gems" do
  around do |example|
    Dir.mktmpdir("heapscope-gems") do |dir|
      @dir = File.realpath(dir)
      Gem::DefaultUserInteraction.use_ui(Gem::SilentUI.new) { example.run }
    end
  end

  let(:version) { HeapScope::VERSION }
  let(:minors) { Matrix::Interpreter::MINORS }

  def path(name) = File.join(@dir, name)

  def write(name, content)
    FileUtils.mkdir_p(File.dirname(path(name)))
    path(name).tap { File.binwrite(_1, content) }
  end

  def package(platform, rubies = minors, binary: "a binary")
    rubies.each { write("#{platform}/lib/heapscope/native/#{_1}/heapscope.so", binary) }
    Gems::Package.new(platform, path(platform)).write(path("pkg"))
  end

  describe "a package" do
    let(:gem) { Gem::Package.new(package("x86_64-linux-eabi")) }

    it "has a binary for each Ruby, and nothing to compile" do
      expect(gem.spec).to have_attributes(full_name: end_with("x86_64-linux-eabi"), extensions: [], licenses: ["MIT"])
      expect(gem.contents).to include("LICENSE", "exe/heapscope", "lib/heapscope.rb")
      expect(gem.contents.grep(/\.so\z/)).to eq(minors.map { "lib/heapscope/native/#{_1}/heapscope.so" })
      expect(gem.contents.grep(/\.rs\z|Cargo|extconf/)).to be_empty
    end

    it "is only for those Rubies" do
      allowed = %w[3.0.7 3.1.0 3.4.9 4.0.99 4.1.0.dev 4.1.0.preview1 4.1.0].select do |ruby|
        gem.spec.required_ruby_version.satisfied_by?(Gem::Version.new(ruby))
      end
      expect(allowed).to eq(%w[3.1.0 3.4.9 4.0.99])
    end

    it "is refused, and not left behind, if it is too large" do
      stub_const("Gems::Package::LIMIT", 1000)

      expect { gem }.to raise_error(Gems::Failure, /the limit is 1000/)
      expect(Dir.children(path("pkg"))).to be_empty
    end
  end

  describe "the choice of RubyGems and Bundler" do
    def serve(rubies)
      Gems::PLATFORMS.each { package(_1, rubies) }
      run_command(RbConfig.ruby, "-S", "gem", "build", "-o", path("pkg/heapscope-#{version}.gem")).check!
      Gems::Server.open(path("pkg")) { yield _1 }
    end

    # Runs a tool as on a system that calls itself `arch`.
    def tool(name, arch, *arguments)
      setup = write("arch.rb", %(require "rbconfig"; RbConfig::CONFIG["arch"] = "#{arch}"; require "rubygems"))
      env = ENV.keys.grep(/\A(BUNDLE|RUBYOPT)|proxy/i).to_h { [_1, nil] }
               .merge("HOME" => @dir, "GEM_HOME" => path("home"), "CARGO" => path("no-cargo"))
      run_command(RbConfig.ruby, "--disable-gems", "-r", setup, "-S", name, *arguments, env:, chdir: @dir)
    end

    # The cpu of the gem that each installs, or "source" if it starts a build. Bundler's second run has a lock file.
    def choices(arch, rubies = minors)
      serve(rubies) do |source|
        write("Gemfile", %(source "#{source}"\ngem "heapscope"\n))
        [["gem", *Gems::Trial::INSTALL, source], %w[bundle install], %w[bundle install]]
          .map { |name, *arguments| chosen(tool(name, arch, *arguments)) }
      end
    end

    def chosen(result)
      return "source" if result.to_s.include?("heapscope cannot be built")

      result.check!
      Dir.children(path("home/gems")).join[/-(\w+)-linux/, 1]
    ensure
      FileUtils.rm_rf(path("home"))
    end

    {
      "x86_64-linux" => "x86_64", "aarch64-linux-gnu" => "aarch64", "x86_64-linux-musl" => "source"
    }.each do |arch, gem|
      it("is #{gem} on #{arch}") { expect(choices(arch)).to all(eq(gem)) }
    end

    it "is the source gem on a Ruby that is later than the binaries" do
      expect(choices("x86_64-linux", ["3.0"])).to all(eq("source"))
    end
  end

  describe "the check of a binary", if: RUBY_PLATFORM.match?(/\A(x86_64|aarch64)-linux(-gnu)?\z/) do
    let(:cpu) { RUBY_PLATFORM[/\w+/] }

    def library(name, source, *flags)
      run_command(*%w[cc -shared -fPIC -Wl,--no-as-needed -o], path(name), write("#{name}.c", source), *flags).check!
      path(name)
    end

    def faults(source, *flags) = Gems::Binary.new(library("binary.so", source, *flags), cpu).faults
    def calling(function) = "void #{function}(void); void start(void) { #{function}(); }"

    it "passes one that calls only Ruby and an old glibc" do
      expect(faults("void rb_gc(void), sync(void); void start(void) { rb_gc(); sync(); }", "-s")).to be_empty
    end

    it "finds a function of a newer glibc, whether or not the linker had it" do
      expect(faults(calling("gettid"), "-s")).to match([/GLIBC_2.30|gettid/])
      expect(faults(calling("pidfd_future"), "-s")).to match([/needs pidfd_future/])
    end

    it "finds symbols, an rpath and libruby" do
      libruby = library("libruby.so.3.3", "", "-Wl,-soname,libruby.so.3.3")

      expect(faults("", "-Wl,-rpath,/home/builder/lib", libruby))
        .to eq(["is not stripped", "looks for libraries in /home/builder/lib", "links to libruby.so.3.3"])
    end

    it "refuses one for another cpu" do
      other = (Gems::Binary::MACHINES.keys - [cpu]).first

      expect { Gems::Binary.new(library("binary.so", "", "-s"), other).check! }
        .to raise_error(Gems::Failure, /is not for #{other}/)
    end
  end
end
