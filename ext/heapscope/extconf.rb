# frozen_string_literal: true

# Writes a Makefile around Cargo. RubyGems' own Cargo builder puts its output in different places from one version to
# the next, and the rb_sys gem would be a dependency.

require "shellwords"
require_relative "cargo_build"

HeapScopeBuild::Toolchain.check!

quote = ->(word) { Shellwords.escape(word).gsub("$", "$$") }
ruby = quote.call(RbConfig.ruby)
built = File.basename(HeapScopeBuild::BINARY)

# RubyGems sets sitearchdir on make's command line from 3.4 on, and through RbConfig before that.
File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}
  folder = $(DESTDIR)$(sitearchdir)/#{File.dirname(HeapScopeBuild::BINARY)}

  .PHONY: all install clean

  all: #{built}

  #{built}:
  \t#{ruby} -r #{quote.call(File.join(__dir__, "cargo_build.rb"))} -e 'HeapScopeBuild::CargoBuild.once("$@")'

  install: #{built}
  \tmkdir -p "$(folder)"
  \tmv -f #{built} "$(folder)/#{built}"

  clean:
  \trm -f #{built}
MAKE
