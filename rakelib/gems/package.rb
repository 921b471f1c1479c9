# frozen_string_literal: true

require "fileutils"
require "rubygems/package"

module Gems
  # A precompiled gem: the source gem's Ruby and docs, and a stage folder's binaries in place of its Rust.
  class Package
    LIMIT = 10_000_000
    RUST = %r{\A(Cargo\.|ext/|src/)}

    # RubyGems packs from the working directory, which all threads share.
    PACKING = Mutex.new

    def initialize(platform, stage)
      @platform = platform
      @stage = stage
    end

    # Gives the gem's path.
    def write(folder)
      PACKING.synchronize do
        spec = specification
        copy(spec.files - staged)
        FileUtils.mkdir_p(folder)
        File.join(folder, spec.file_name).tap { pack(spec, _1) }
      end
    end

    private

    def staged = @staged ||= Dir.glob("**/*", base: @stage).select { File.file?(File.join(@stage, _1)) }

    def specification
      Gem::Specification.load(File.join(HeapScopeBuild::ROOT, "heapscope.gemspec")).dup.tap do |spec|
        spec.platform = @platform
        spec.extensions = []
        spec.files = spec.files.grep_v(RUST) + staged
        spec.requirements = ["CRuby", "glibc #{GLIBC} or later"]
        spec.required_ruby_version = ruby_versions
      end
    end

    # Any other Ruby gets the source gem, and so does a preview of the next one.
    def ruby_versions
      minors = staged.filter_map { _1[%r{\Alib/heapscope/native/([\d.]+)/}, 1] }.map { Gem::Version.new(_1) }
      major, minor = minors.max.segments
      [">= #{minors.min}", "< #{major}.#{minor + 1}.dev"]
    end

    def copy(files)
      files.each do |file|
        FileUtils.mkdir_p(File.dirname(File.join(@stage, file)))
        FileUtils.cp(File.join(HeapScopeBuild::ROOT, file), File.join(@stage, file), preserve: true)
      end
    end

    def pack(spec, path)
      partial = "#{path}.partial"
      Dir.chdir(@stage) { Gem::Package.build(spec, false, false, partial) }
      raise Failure, "the gem has #{File.size(partial)} bytes, and the limit is #{LIMIT}" if File.size(partial) >= LIMIT

      File.rename(partial, path)
    ensure
      FileUtils.rm_f(partial)
    end
  end
end
