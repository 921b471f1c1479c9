# frozen_string_literal: true

require "rbconfig"
require_relative "toolchain"

module HeapScopeBuild
  # The Ruby that a binary is built for, and what Cargo must be told about it.
  class Target
    SYSTEMS = { /musl/ => "unknown-linux-musl", /linux/ => "unknown-linux-gnu", /darwin/ => "apple-darwin" }.freeze

    def self.running = new(RbConfig::CONFIG)

    # The Ruby that an rbconfig.rb describes, or the running one if `path` is nil.
    def self.load(path)
      return running unless path

      namespace = Module.new
      Kernel.load(File.expand_path(path), namespace)
      new(namespace.const_get(:RbConfig, false)::CONFIG)
    rescue ScriptError, StandardError => e
      Toolchain.stop("#{path} cannot be read as an rbconfig.rb: #{e.message}")
    end

    attr_reader :config

    def initialize(config)
      @config = config
    end

    # Where support/extension.rb looks for the binary. Each Ruby has its own, as another's may load and then crash.
    def binary = "heapscope/native/#{config["MAJOR"]}.#{config["MINOR"]}/heapscope.#{config["DLEXT"]}"

    def environment = (running? ? { "RUBY" => RbConfig.ruby } : description).merge(cross_compiler, dynamic_musl)

    # Ruby's own symbols are resolved when the binary is loaded, which Apple's linker allows only on request.
    def rustc_flags = arch.include?("darwin") ? %w[-C link-arg=-Wl,-undefined,dynamic_lookup] : []

    private

    def arch = config["arch"]
    def running? = config.equal?(RbConfig::CONFIG)

    # These keep rb-sys from asking the running Ruby.
    def description = config.merge("CROSS_COMPILING" => "yes").transform_keys { |key| "RBCONFIG_#{key}" }

    # The user's own settings come first.
    def cross_compiler
      host = RbConfig::CONFIG["arch"]
      return {} if (rust_target(arch) || arch) == (rust_target(host) || host)

      triple = ENV.fetch("CARGO_BUILD_TARGET", rust_target(arch))
      Toolchain.stop("Rust's name for #{arch} is not known.\nGive it in CARGO_BUILD_TARGET.") unless triple
      linker = "CARGO_TARGET_#{triple.upcase.tr("-.", "_")}_LINKER"
      compiler = config["CC"].split.first
      { "CARGO_BUILD_TARGET" => triple, **[linker, "TARGET_CC"].to_h { [_1, ENV.fetch(_1, compiler)] } }
    end

    def rust_target(arch)
      cpu = arch[/\A(x86_64|aarch64|arm64)-/, 1]&.sub("arm64", "aarch64")
      _, system = SYSTEMS.find { |pattern, _| pattern.match?(arch) }
      "#{cpu}-#{system}" if cpu && system
    end

    # Rust links musl statically unless it is told not to. It can then make no shared library, and the bindings
    # generator cannot load libclang, so every crate needs the flag.
    def dynamic_musl
      return {} unless arch.include?("musl")

      flags = ENV["CARGO_ENCODED_RUSTFLAGS"]&.split("\x1F") || ENV.fetch("RUSTFLAGS", "").split
      { "CARGO_ENCODED_RUSTFLAGS" => [*flags, "-Ctarget-feature=-crt-static"].join("\x1F") }
    end
  end
end
