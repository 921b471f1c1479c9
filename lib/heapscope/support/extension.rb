# frozen_string_literal: true

require "rbconfig"
require_relative "errors"

# Loads the native extension that was built for this Ruby.
module HeapScope
  # Finds the builds of the extension, of which there is one for each minor version of Ruby.
  module Extension
    LIB = File.expand_path("../..", __dir__)

    # A checkout has the binary beside this file, and an installed gem has it on the load path. A plain `require` would
    # go on to search other installed versions of the gem.
    def self.find(minor)
      feature = "heapscope/native/#{minor}/heapscope.#{RbConfig::CONFIG["DLEXT"]}"
      beside = File.join(LIB, feature)
      File.file?(beside) ? beside : $LOAD_PATH.resolve_feature_path(feature)&.last
    end

    # What another Ruby needs to load this copy. A gem that was built from source may have its extension in another
    # folder.
    def self.load_path
      [LIB] | $LOAD_PATH.map(&:to_s).select { File.directory?(File.join(_1, "heapscope/native")) }.first(1)
    end
  end
  private_constant :Extension

  unless RUBY_ENGINE == "ruby"
    raise UnsupportedRuntimeError, "heapscope reads CRuby's heap, and cannot run on #{RUBY_ENGINE}"
  end

  binary = Extension.find(RUBY_VERSION[/\d+\.\d+/])
  from_source = "If this is a precompiled gem, build it from source instead: `gem install heapscope --platform " \
                "ruby`, or `force_ruby_platform: true` in the Gemfile."

  unless binary
    raise LoadError, "heapscope's native extension is not built for Ruby #{RUBY_VERSION}. In a checkout, run " \
                     "`rake compile`; otherwise `bundle pristine heapscope` or `gem pristine heapscope`. #{from_source}"
  end

  # RubyGems does not know which glibc a system has, so it may install a binary that cannot load.
  begin
    require binary
  rescue LoadError => e
    raise LoadError, "heapscope's native extension does not load on this system (#{e.message}). #{from_source}"
  end
end
