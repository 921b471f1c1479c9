# frozen_string_literal: true

require_relative "lib/heapscope/version"

Gem::Specification.new do |spec|
  spec.name = "heapscope"
  spec.version = HeapScope::VERSION
  spec.authors = ["The heapscope developers"]
  spec.summary = "Names what keeps a Ruby process's memory"
  spec.description = "Finds memory leaks in Ruby and Rails processes, and reports the variable that grows, " \
                     "its rate and the line that allocates."
  spec.license = "MIT"
  spec.metadata["rubygems_mfa_required"] = "true"

  spec.required_ruby_version = ">= 3.1"
  spec.requirements = ["CRuby", "Rust and libclang, to build it from source"]

  patterns = %w[Cargo.{toml,lock} CHANGELOG.md LICENSE README.md docs/**/*.md exe/*
                ext/heapscope/{Cargo.toml,*.rb,*.rs} ext/heapscope/src/**/* lib/**/* sig/**/*.rbs src/**/*]
  spec.files = Dir.glob(patterns, base: __dir__).grep_v(%r{\Alib/heapscope/native/})
                  .select { |path| File.file?(File.join(__dir__, path)) }
  # The manual is in docs/. RDoc on all of lib/ would take longer than the rest of a precompiled gem's install.
  spec.rdoc_options = ["--exclude", "lib/heapscope/(?!api)"]
  spec.bindir = "exe"
  spec.executables = spec.files.grep(%r{\Aexe/}) { |path| File.basename(path) }
  spec.extensions = ["ext/heapscope/extconf.rb"]
end
