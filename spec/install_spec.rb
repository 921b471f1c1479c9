# frozen_string_literal: true

require "fileutils"

RSpec.describe "installing the gem" do
  around do |example|
    Dir.mktmpdir("heapscope-install") do |dir|
      @dir = File.realpath(dir)
      example.run
    end
  end

  let(:gemspec) { Gem::Specification.load(File.join(Subprocess::ROOT, "heapscope.gemspec")) }
  let(:build_time_limit) { 1200 }

  let(:leaky_program) { <<~RUBY }
    require "heapscope"
    ORDERS = []
    report = HeapScope.retention_test(cycles: 8) { 50.times { ORDERS << "order" * 20 } }
    puts report.holders.map(&:path), $LOADED_FEATURES.grep(%r{heapscope/native/})
  RUBY

  # These examples are about what the gem ships and where it builds, so no compiler need spend minutes optimising.
  let(:quick_build) do
    { "OPT_LEVEL" => "0", "LTO" => "off", "CODEGEN_UNITS" => "16" }.transform_keys { "CARGO_PROFILE_RELEASE_#{_1}" }
                                                                   .merge("CFLAGS" => "-O0")
  end

  # Runs outside the checkout, with no setting that could lead back to it.
  def outside(*command, env: {}, **options)
    unset = ENV.keys.grep(/\A(BUNDLE|RUBYOPT|RUBYLIB)/).to_h { |name| [name, nil] }
    run_command(*command, env: unset.merge(quick_build, env), chdir: @dir, timeout: build_time_limit, **options).check!
  end

  def tool(name) = [RbConfig.ruby, "-S", name]

  # The gem's files as they are now, committed or not.
  def copy_sources
    [*gemspec.files, "heapscope.gemspec"].each do |file|
      copy = File.join(@dir, "source", file)
      FileUtils.mkdir_p(File.dirname(copy))
      FileUtils.cp(File.join(Subprocess::ROOT, file), copy)
    end
    File.join(@dir, "source")
  end

  def expect_working_install(result, home)
    expect(result.stdout.lines(chomp: true)).to match(["ORDERS", start_with(home)])
    expect(Dir.glob("**/target", base: home)).to be_empty
  end

  it "finds a leak when installed from the built .gem" do
    package = File.join(@dir, "heapscope.gem")
    env = { "GEM_HOME" => File.join(@dir, "gems") }
    outside(*tool("gem"), "build", "heapscope.gemspec", "--output", package, chdir: copy_sources)
    outside(*tool("gem"), "install", "--norc", "--local", "--no-document", package, env:)

    expect_working_install(outside(RbConfig.ruby, "-e", leaky_program, env:), env["GEM_HOME"])
  end

  it "finds a leak when installed from a Gemfile with a git source", :release do
    source = copy_sources
    git = %w[git -c user.name=spec -c user.email=spec@example.invalid -c commit.gpgsign=false]
    [%w[init], %w[add .], %w[commit -m sources]].each { |arguments| outside(*git, *arguments, chdir: source) }
    File.write(File.join(@dir, "Gemfile"), %(gem "heapscope", git: #{source.inspect}\n))
    env = { "BUNDLE_PATH" => File.join(@dir, "bundle"), "BUNDLE_USER_HOME" => File.join(@dir, "bundler") }
    outside(*tool("bundle"), "install", env:)

    result = outside(RbConfig.ruby, "-rbundler/setup", "-e", leaky_program, env:)

    expect_working_install(result, env["BUNDLE_PATH"])
  end

  it "has no runtime dependency, and ships no binary" do
    expect(gemspec.runtime_dependencies).to be_empty
    expect(gemspec.files.grep(/\.(so|bundle)\z/)).to be_empty
  end

  it "builds with its licence, and no warning but for the homepage" do
    result = outside(*tool("gem"), "build", "heapscope.gemspec", chdir: copy_sources)

    expect(result.to_s.lines.grep(/WARNING/).grep_v(/homepage|for help/)).to be_empty
    expect(gemspec).to have_attributes(licenses: ["MIT"], files: include("LICENSE"))
  end

  it "has the version of its crates" do
    expect(File.read(File.join(Subprocess::ROOT, "Cargo.toml"))[/^version = "(.+)"/, 1]).to eq(gemspec.version.to_s)
  end

  it "says how to build from source when its binary does not load" do
    lib = File.join(copy_sources, "lib")
    binary = File.join(lib, "heapscope/native", RUBY_VERSION[/\d+\.\d+/], "heapscope.#{RbConfig::CONFIG["DLEXT"]}")
    FileUtils.mkdir_p(File.dirname(binary))
    File.write(binary, "for another system")

    expect(run_command(RbConfig.ruby, "-I", lib, "-e", 'require "heapscope"').stderr)
      .to include("does not load on this system (", binary, "--platform ruby", "force_ruby_platform")
  end

  it "says how to build the extension when it is missing" do
    result = run_command(RbConfig.ruby, "-I", File.join(copy_sources, "lib"), "-e", 'require "heapscope"')

    expect(result.stderr).to include("not built for Ruby #{RUBY_VERSION}", "rake compile", "LoadError")
  end

  it "refuses to load on another Ruby implementation" do
    result = run_command(*Subprocess::RUBY, "-W0", "-e", 'RUBY_ENGINE = "jruby"; require "heapscope"')

    expect(result.stderr).to include("cannot run on jruby", "HeapScope::UnsupportedRuntimeError")
  end
end
