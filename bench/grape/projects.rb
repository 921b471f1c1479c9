# frozen_string_literal: true

require "tmpdir"

module Bench
  # The real suites that `setup` unpacks, and Ruby's arguments for running each.
  module Projects
    HOME = ENV.fetch("GRAPE_HOME") { File.join(Dir.tmpdir, "heapscope-grape") }
    ARGUMENTS = {
      grape: ["-e", 'require "rspec/core"; RSpec::Core::Runner.invoke', "--", "spec", "--format", "progress",
              "-r", File.join(__dir__, "without_bundler.rb")],
      # These files start servers.
      rack: ["-e", 'Dir["./test/spec_*.rb"].grep_v(/thin|webrick|server|cgi|handler|lobster/).each { require _1 }',
             "--"]
    }.freeze

    def self.folder(name) = File.join(HOME, name.to_s)
    def self.arguments(name, seed: 1) = [*ARGUMENTS.fetch(name), "--seed", seed.to_s]
    def self.missing(name) = ("run bench/grape/setup first" unless File.directory?(folder(name)))
  end
end
