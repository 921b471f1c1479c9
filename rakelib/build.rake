# frozen_string_literal: true

require_relative "../ext/heapscope/cargo_build"

desc "Build the native extension for this Ruby"
task :compile do
  HeapScopeBuild::Toolchain.check!
  folder = File.expand_path("target/ruby-#{RUBY_VERSION}")
  # Most crates are the same for every Ruby. Cargo rebuilds the others, because their build scripts watch `RUBY`.
  other = Dir["target/ruby-*"].first
  cp_r(other, folder, preserve: true, verbose: false) if other && !File.exist?(folder)
  HeapScopeBuild::CargoBuild.new(folder).write(File.join("lib", HeapScopeBuild::Target.running.binary))
end

desc "Package the gem into pkg/"
task :build do
  require "rubygems/package"
  spec = Gem::Specification.load("heapscope.gemspec")
  mkdir_p "pkg"
  Gem::Package.build(spec, false, false, File.join("pkg", spec.file_name))
end
