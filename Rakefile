# frozen_string_literal: true

require "rbconfig"

desc "Build the native extension for this Ruby"
task :compile do
  target = File.expand_path("target/ruby-#{RUBY_VERSION}")
  sh({ "RUBY" => RbConfig.ruby }, "cargo", "build", "--release", "-p", "heapscope", "--target-dir", target)
  folder = "lib/heapscope/native/#{RUBY_VERSION[/\d+\.\d+/]}"
  mkdir_p folder
  cp "#{target}/release/libheapscope.so", "#{folder}/heapscope.tmp"
  mv "#{folder}/heapscope.tmp", "#{folder}/heapscope.so"
end
