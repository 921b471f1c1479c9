# frozen_string_literal: true

require "fileutils"
require "open3"
require "tmpdir"
require_relative "archive"

module Matrix
  # Debian 13's Rails, Puma and Sidekiq as a folder of gems for a Ruby from conda-forge.
  class GemFolder
    PACKAGES = %w[puma ruby-actionpack ruby-activejob ruby-activerecord ruby-mail ruby-mocha ruby-railties ruby-rspec
                  ruby-rspec-rails ruby-sidekiq ruby-sqlite3 ruby-webmock].freeze
    GEM_PACKAGE = /\A(?:puma|ruby-(?!rubygems|bundler).+)\z/

    # Debian's binaries load only in its own Ruby, so these are built from source: the folder and its extconf.rb's
    # arguments. nio4r is not, since it also has an engine in Ruby.
    BUILDS = { "puma" => %w[ext/puma_http11], "ruby-sqlite3" => %w[ext/sqlite3 --enable-system-libraries],
               "ruby-nokogiri" => %w[ext/nokogiri --use-system-libraries --gumbo-dev] }.freeze

    # conda-forge's Rubies name the tools of conda's own compiler.
    SYSTEM_TOOLS = <<~RUBY
      tools = { "CC" => +"cc", "CPP" => +"cc -E", "PKG_CONFIG" => +"pkg-config" }
      [RbConfig::CONFIG, RbConfig::MAKEFILE_CONFIG].each { _1.update(tools) }
      load $0 = File.expand_path("extconf.rb")
    RUBY

    # `packages` and `builds` are beside the usual ones.
    def initialize(ruby, dir, packages: [], builds: {})
      @ruby = ruby
      @dir = dir
      @packages = PACKAGES + packages
      @builds = BUILDS.merge(builds)
    end

    # The variables that give a process these gems, and the Ruby's own.
    def environment(path)
      { "PATH" => [File.join(@dir, "bin"), path].join(File::PATH_SEPARATOR), "GEM_HOME" => nil,
        "GEM_PATH" => @dir + File::PATH_SEPARATOR, "NIO4R_PURE" => "true" }
    end

    # Renamed when whole, so that an interrupted one is never taken for ready.
    def install
      return if File.exist?(stamp) && File.read(stamp) == recipe

      FileUtils.mkdir_p(File.dirname(@dir))
      Dir.mktmpdir("partial", File.dirname(@dir)) do |work|
        fill(home = File.join(work, "home"), Archive.new("trixie", File.join(work, "apt")))
        FileUtils.rm_rf(@dir)
        File.rename(home, @dir)
      end
      File.write(stamp, recipe)
    end

    private

    def stamp = File.join(@dir, "recipe")
    def recipe = "#{[*@packages, *@builds.flatten(2)].join(" ")}\n"

    def fill(home, archive)
      FileUtils.mkdir_p(%w[bin gems specifications].map { File.join(home, _1) })
      archive.binaries(archive.closure(@packages).grep(GEM_PACKAGE)).each do |package, files|
        lib = add(files, home)
        build(package, archive.source(package), lib) if @builds.key?(package)
      end
    end

    # Gives the gem's lib folder. Debian keeps the code of some gems in one folder that is on its Ruby's load path.
    def add(files, home)
      FileUtils.mv(find(files, "usr/bin/*"), File.join(home, "bin"))
      FileUtils.mv(find(files, "usr/**/rubygems-integration/*/gems/*"), File.join(home, "gems"))
      names = find(files, "usr/**/rubygems-integration/*/specifications/*.gemspec").map { add_specification(_1, home) }
      return if names.empty?

      File.join(home, "gems", names.first, "lib").tap do |lib|
        FileUtils.mv(find(files, "usr/lib/ruby/vendor_ruby/*"), FileUtils.mkdir_p(lib).first)
      end
    end

    # A binary goes beside the gem's Ruby files, so RubyGems is told of no extension to look for.
    def add_specification(file, home)
      specification = Gem::Specification.load(file).tap { _1.extensions = [] }
      File.write(File.join(home, "specifications", specification.spec_name), specification.to_ruby)
      specification.full_name
    end

    def build(package, source, lib)
      puts "Building #{package}"
      folder, *arguments = @builds.fetch(package)
      [[@ruby, "-rrbconfig", "-e", SYSTEM_TOOLS, "--", *arguments], ["make", "install-so", "sitearchdir=#{lib}"]]
        .each do |command|
        output, status = Open3.capture2e({ "PUMA_DISABLE_SSL" => "1" }, *command, chdir: File.join(source, folder))
        raise Failure, "#{package} did not build:\n#{output}" unless status.success?
      end
    end

    def find(dir, pattern) = Dir.glob(pattern, base: dir).map { File.join(dir, _1) }
  end
end
