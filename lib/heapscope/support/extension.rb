# frozen_string_literal: true

require "rbconfig"
require_relative "errors"

# Loads the native extension that was built for this Ruby.

unless RUBY_ENGINE == "ruby"
  raise HeapScope::UnsupportedRuntimeError, "heapscope reads CRuby's heap, and cannot run on #{RUBY_ENGINE}"
end

feature = "heapscope/native/#{RUBY_VERSION[/\d+\.\d+/]}/heapscope.#{RbConfig::CONFIG["DLEXT"]}"

# A checkout has the binary beside this file, and an installed gem has it on the load path. A plain `require` would go
# on to search other installed versions of the gem.
beside = File.expand_path("../../#{feature}", __dir__)
binary = File.file?(beside) ? beside : $LOAD_PATH.resolve_feature_path(feature)&.last

from_source = "If this is a precompiled gem, build it from source instead: `gem install heapscope --platform ruby`, " \
              "or `force_ruby_platform: true` in the Gemfile."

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
