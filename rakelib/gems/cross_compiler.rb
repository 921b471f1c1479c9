# frozen_string_literal: true

require "shellwords"

module Gems
  # Rust and GCC from conda-forge, with the libraries of the oldest glibc that the gems support. Linking against those
  # is what keeps newer symbols out of a binary.
  class CrossCompiler
    RUST = "1.94.0"
    PACKAGES = %W[rust=#{RUST} rust-std-aarch64-unknown-linux-gnu=#{RUST} gcc_impl_linux-64=15 gcc_impl_linux-aarch64=15
                  sysroot_linux-64=#{GLIBC} sysroot_linux-aarch64=#{GLIBC}].freeze
    # A gem has five binaries. These make each a sixth smaller, and what is marked #[inline] is inlined as before.
    LESS_CODE = %w[-inline-threshold=60 -inlinehint-threshold=325 -unroll-runtime=false].freeze

    def self.prefix = Matrix.cache("cross-#{RUST}")

    def self.install
      return if File.executable?(File.join(prefix, "bin/cargo"))

      Matrix.step("micromamba (https://mamba.readthedocs.io)",
                  *%w[micromamba create --quiet --yes --override-channels --channel conda-forge], "--prefix", prefix,
                  *PACKAGES)
    end

    attr_reader :cpu

    def initialize(cpu)
      @cpu = cpu
    end

    def triple = "#{@cpu}-unknown-linux-gnu"

    # Builds the extension against the headers of the Ruby that `config` describes.
    def compile(config, folder)
      target = HeapScopeBuild::Target.new(config)
      build = HeapScopeBuild::CargoBuild.new(target_dir, target:, flags: ["--locked"], env: environment, chdir: prefix)
      File.join(folder, target.binary).tap { build.write(_1) }
    end

    # The folder outlives a checkout, and Cargo goes by the times of files, so it could take another's build for ours.
    def forget_own_crates
      cargo(*%w[clean --quiet --release --package heapscope --package heapscope-core], "--target", triple,
            "--target-dir", target_dir)
    end

    def cargo(*arguments)
      Gems.output(environment, tool("cargo"), *arguments, "--locked", "--manifest-path", HeapScopeBuild::MANIFEST,
                  chdir: prefix)
    end

    def standard_library_notice = File.join(prefix, "share/doc/rust/COPYRIGHT-library.html")

    private

    def prefix = self.class.prefix
    def tool(name) = File.join(prefix, "bin", name)
    def gnu_tool(name) = tool("#{@cpu}-conda-linux-gnu-#{name}")
    def target_dir = Matrix.cache("cross-target/#{@cpu}")

    # Nothing of the caller's may change the profile or the flags.
    def environment
      ENV.keys.grep(/\A(CARGO_(PROFILE|BUILD|INCREMENTAL)|RBCONFIG_|((HOST|TARGET)_)?CFLAGS)/).to_h { [_1, nil] }.merge(
        "CC_#{triple}" => gnu_tool("gcc"), "AR_#{triple}" => gnu_tool("ar"),
        "CARGO" => tool("cargo"), "RUSTC" => tool("rustc"), "CARGO_BUILD_TARGET" => triple,
        "CARGO_PROFILE_RELEASE_STRIP" => "symbols", "CARGO_ENCODED_RUSTFLAGS" => rust_flags.join("\x1F"),
        "BINDGEN_EXTRA_CLANG_ARGS" => "--sysroot=#{File.join(prefix, "#{@cpu}-conda-linux-gnu/sysroot").shellescape}"
      )
    end

    # No path of this machine may stay in the binary. conda-forge's own specs for GCC would add one as an rpath.
    def rust_flags
      ["-Clinker=#{gnu_tool("gcc")}", "-Clink-arg=-specs=builtin.specs",
       *LESS_CODE.map { "-Cllvm-args=#{_1}" },
       "--remap-path-prefix=#{ENV.fetch("CARGO_HOME") { File.join(Dir.home, ".cargo") }}=cargo"]
    end
  end
end
