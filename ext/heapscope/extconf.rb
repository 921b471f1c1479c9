# frozen_string_literal: true

# Writes a Makefile around Cargo. RubyGems' own Cargo builder puts its output in different places from one version to
# the next, and the rb_sys gem would be a dependency.

require "shellwords"
require_relative "cargo_build"

# `gem install --target-rbconfig FILE` builds for another Ruby than the one that runs it.
rbconfig = ARGV.grep(/\A--target-rbconfig=/) { |argument| File.expand_path(argument.split("=", 2).last) }.last
target = HeapScopeBuild::Target.load(rbconfig)
HeapScopeBuild::Toolchain.check!(target.config)

quote = ->(word) { Shellwords.escape(word).gsub("$", "$$") }
built = File.basename(target.binary)
build = [RbConfig.ruby, "-r", File.join(__dir__, "cargo_build.rb"), "-e", "HeapScopeBuild::CargoBuild.once(*ARGV)",
         built, *rbconfig]

# RubyGems sets sitearchdir on make's command line from 3.4 on, and through RbConfig before that.
File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}
  folder = $(DESTDIR)$(sitearchdir)/#{File.dirname(target.binary)}

  .PHONY: all install clean

  all: #{built}

  #{built}:
  \t#{build.map(&quote).join(" ")}

  install: #{built}
  \tmkdir -p "$(folder)"
  \tmv -f #{built} "$(folder)/#{built}"

  clean:
  \trm -f #{built}
MAKE
