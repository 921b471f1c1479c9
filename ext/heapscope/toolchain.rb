# frozen_string_literal: true

require "rbconfig"

module HeapScopeBuild
  ROOT = File.expand_path("../..", __dir__)
  MANIFEST = File.join(ROOT, "Cargo.toml")

  # Checks what a build needs, and ends the process with advice on what to install when something is missing.
  module Toolchain
    MINIMUM_RUST = File.read(MANIFEST, encoding: "UTF-8")[/^rust-version = "(.+)"/, 1]

    INSTALL_RUST = <<~TEXT.freeze
      Install Rust #{MINIMUM_RUST} or later, and put cargo on PATH or name it in CARGO:
        Debian 13   apt-get install cargo
        Debian 12   apt-get install cargo-web
        elsewhere   https://rustup.rs, or `rustup update stable` if you have it
    TEXT

    INSTALL_LIBCLANG = <<~TEXT
      Install libclang, or set LIBCLANG_PATH to the folder that holds it:
        Debian, Ubuntu   apt-get install libclang-dev
        Fedora           dnf install clang-devel
        Alpine           apk add clang-dev
        macOS            xcode-select --install
    TEXT

    # Cargo's output for each fault that only a build reveals. The bindings generator looks for libclang in many
    # places, so a search of our own beforehand would turn away machines that can build.
    FAULTS = {
      /Unable to find libclang/ => "libclang was not found.\n#{INSTALL_LIBCLANG}",
      /'stdckdint\.h' file not found/ =>
        "libclang is too old for this Ruby's headers.\nOn Debian 12: apt-get install libclang-19-dev clang-19",
      /linker `.+` not found/ => "no C compiler was found.\nOn Debian: apt-get install gcc libc6-dev"
    }.freeze

    class << self
      def cargo(env = ENV) = env["CARGO"] || ENV.fetch("CARGO", "cargo")

      def check!(config = RbConfig::CONFIG)
        stop("this is #{RUBY_ENGINE}, and only CRuby's heap can be read.") unless RUBY_ENGINE == "ruby"
        check_rust!
        return if File.exist?(File.join(config["rubyhdrdir"], "ruby.h"))

        stop("Ruby's C headers were not found.\nOn Debian: apt-get install ruby-dev")
      end

      def explain_failure!(output)
        _, advice = FAULTS.find { |pattern, _| pattern.match?(output.scrub) }
        stop(advice || "cargo failed; its output is above.")
      end

      def stop(reason) = abort("\nheapscope cannot be built: #{reason}")

      private

      def check_rust!
        version = IO.popen([cargo, "--version"], &:read)[/\Acargo (\d+\.\d+\.\d+)/, 1]
        stop("`#{cargo} --version` gave no version.\n#{INSTALL_RUST}") unless version
        return if Gem::Version.new(version) >= Gem::Version.new(MINIMUM_RUST)

        stop("Rust #{version} is too old.\n#{INSTALL_RUST}")
      rescue Errno::ENOENT, Errno::EACCES
        stop("#{cargo} was not found.\n#{INSTALL_RUST}")
      end
    end
  end
end
