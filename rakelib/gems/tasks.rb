# frozen_string_literal: true

require "open3"
require "tmpdir"
require_relative "../../ext/heapscope/cargo_build"
require_relative "../matrix/matrix"

# Builds the precompiled gems, and tries them as a user would.
module Gems
  # RubyGems gives a plain "linux" gem to musl too, and Debian 12's Bundler cannot install a "linux-gnu" one from a lock
  # file. Both take "linux-eabi" for glibc alone. docs/development.md has the comparison.
  PLATFORMS = %w[x86_64-linux-eabi aarch64-linux-eabi].freeze
  GLIBC = "2.28"
  FOLDER = File.join(HeapScopeBuild::ROOT, "pkg")
  Failure = Matrix::Failure

  class << self
    # Cargo spends most of a build on one core, so the platforms go side by side.
    def build(platforms)
      unknown = platforms - PLATFORMS
      abort "No gem is built for #{unknown.join(", ")}. The platforms are #{PLATFORMS.join(" and ")}." if unknown.any?
      set_up
      CrossCompiler.install
      configs = Ruby.all.map(&:headers)
      builds = platforms.to_h { |platform| [platform, Thread.new { outcome { build_one(platform, configs) } }] }
      finish(builds.transform_values(&:value))
    rescue Failure => e
      abort e.message
    end

    def try
      set_up
      x86, arm = PLATFORMS
      try_on(Ruby.all.to_h { [_1, x86] }.merge(Debian.new(13, "amd64") => x86, Debian.new(12, "arm64") => arm,
                                               Debian.new(13, "arm64") => arm))
    end

    def try_here(platform) = try_on(Running.new => platform)

    def output(*command, **options)
      text, errors, status = Open3.capture3(*command, **options)
      status.success? ? text : raise(Failure, "#{command.grep(String).join(" ")} did not succeed:\n#{text}#{errors}")
    end

    private

    def set_up = system("bin/setup", "matrix") || abort("bin/setup could not install what the gems need.")

    def build_one(platform, configs)
      compiler = CrossCompiler.new(platform[/\A[^-]+/])
      compiler.forget_own_crates
      Dir.mktmpdir("heapscope-gem") do |stage|
        configs.each { |config| Binary.new(compiler.compile(config, File.join(stage, "lib")), compiler.cpu).check! }
        Notices.new(compiler).write(File.join(stage, "licenses"))
        gem = Package.new(platform, stage).write(FOLDER)
        format("%<gem>s, %<size>.1f MB", gem:, size: File.size(gem) / 1e6)
      end
    end

    def try_on(platforms)
      Server.open(FOLDER) do |source|
        finish(platforms.to_h { |ruby, platform| [ruby.name, outcome { Trial.new(ruby, platform, source).run }] })
      end
    rescue Failure => e
      abort e.message
    end

    # One failure does not stop the rest.
    def outcome
      yield
    rescue Failure => e
      e
    end

    def finish(outcomes)
      width = outcomes.keys.map(&:size).max
      puts("", *outcomes.map { |name, text| "#{name.ljust(width)}  #{"FAILED: " if text.is_a?(Failure)}#{text}" })
      exit 1 if outcomes.values.any?(Failure)
    end
  end
end

%w[binary cross_compiler notices package rubies server trial].each { require_relative _1 }
