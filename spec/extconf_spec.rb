# frozen_string_literal: true

RSpec.describe "extconf.rb" do
  around do |example|
    Dir.mktmpdir("heapscope build") do |dir|
      @dir = dir
      example.run
    end
  end

  let(:cargo) { File.join(@dir, "cargo") }

  def fake_cargo(version:, build: "")
    File.write(cargo, <<~SH, perm: 0o755)
      #!/bin/sh
      if [ "$1" = --version ]; then echo "cargo #{version} (0000000 2025-01-01)"; exit; fi
      mkdir "#{@dir}/target"
      #{build}
    SH
  end

  def in_build_folder(*command, env: {}) = run_command(*command, env: { "CARGO" => cargo, **env }, chdir: @dir)

  def configure(*arguments)
    in_build_folder(RbConfig.ruby, File.join(Subprocess::ROOT, "ext/heapscope/extconf.rb"), *arguments)
  end

  def failure_saying(*texts) = have_attributes(success?: false, stderr: include(*texts))

  it "says what to install when cargo is missing" do
    expect(configure).to failure_saying("cargo was not found", "apt-get install cargo", "rustup")
  end

  it "says what to install when Rust is too old" do
    fake_cargo(version: "1.9.0")

    expect(configure).to failure_saying("Rust 1.9.0 is too old", "cargo-web")
  end

  {
    "Unable to find libclang: \"couldn't find any valid shared libraries\"" => "apt-get install libclang-dev",
    "fatal error: 'stdckdint.h' file not found" => "apt-get install libclang-19-dev",
    "error: linker `cc` not found" => "apt-get install gcc",
    "error: no space left" => "its output is above"
  }.each do |output, advice|
    it "shows #{output.inspect} with advice, and removes its build folder" do
      fake_cargo(version: "1.100.0", build: "cat >&2 <<'END'\n#{output}\nEND\nexit 101")
      configure.check!

      expect(in_build_folder("make")).to failure_saying(output, advice)
      expect(Dir.children(@dir)).to contain_exactly("cargo", "Makefile")
    end
  end

  describe "--target-rbconfig" do
    def configure_for(**changes)
      config = RbConfig::CONFIG.merge(changes.transform_keys(&:to_s))
      File.write(File.join(@dir, "rbconfig.rb"), "module RbConfig; CONFIG = #{config.inspect}; end")
      configure("--target-rbconfig=rbconfig.rb")
    end

    # Gives the lines of Cargo's environment, and then its arguments.
    def install_for(env: {}, **changes)
      artifact = { reason: "compiler-artifact", target: { name: "heapscope" }, filenames: ["#{@dir}/seen"] }
      fake_cargo(version: "1.100.0", build: %({ env; echo "$*"; } >"#{@dir}/seen"; echo '#{JSON.generate(artifact)}'))
      configure_for(**changes).check!
      in_build_folder("make", "install", "sitearchdir=site", env:).check!
      File.binread(File.join(@dir, "seen")).lines(chomp: true)
    end

    it "builds for that Ruby and its system, and installs under its name" do
      seen = install_for(arch: "arm64-darwin24", MAJOR: "9", MINOR: "8", DLEXT: "bundle", CC: "apple-cc -O")

      expect(seen).to include("RBCONFIG_MINOR=8", "RBCONFIG_CROSS_COMPILING=yes", /-undefined,dynamic_lookup\z/)
      expect(Dir.glob("site/**/*.bundle", base: @dir)).to eq(["site/heapscope/native/9.8/heapscope.bundle"])
    end

    it "has musl linked dynamically, and keeps the user's flags" do
      expect(install_for(arch: "aarch64-linux-musl", CC: "musl-cc -O", env: { "RUSTFLAGS" => "-C opt-level=1" }))
        .to include("CARGO_ENCODED_RUSTFLAGS=-C\x1Fopt-level=1\x1F-Ctarget-feature=-crt-static",
                    "CARGO_BUILD_TARGET=aarch64-unknown-linux-musl",
                    "CARGO_TARGET_AARCH64_UNKNOWN_LINUX_MUSL_LINKER=musl-cc", "TARGET_CC=musl-cc")
    end

    it "builds its own small SQLite, though the user has asked crates for the system's" do
      expect(install_for(env: { "LIBSQLITE3_SYS_USE_PKG_CONFIG" => "1" }).grep(/\ALIBSQLITE3/))
        .to match([/\ALIBSQLITE3_FLAGS=.*-USQLITE_ENABLE_FTS5 /])
    end

    it "keeps the system's linker for another Ruby of the same system" do
      arch = RbConfig::CONFIG["arch"].sub(/linux(-gnu)?\z/) { _1 == "linux" ? "linux-gnu" : "linux" }

      expect(install_for(arch:, CC: "another-cc").grep(/\ACARGO_.*(TARGET=|another-cc)/)).to be_empty
    end

    it "takes the user's target for a system that it does not know, and otherwise asks for one" do
      expect(install_for(arch: "riscv64-linux", env: { "CARGO_BUILD_TARGET" => "riscv64gc-unknown-linux-gnu" }))
        .to include("CARGO_BUILD_TARGET=riscv64gc-unknown-linux-gnu")
      expect(in_build_folder("make")).to failure_saying("riscv64-linux", "CARGO_BUILD_TARGET")
    end

    it "looks for that Ruby's headers" do
      fake_cargo(version: "1.100.0")

      expect(configure_for(rubyhdrdir: @dir)).to failure_saying("headers were not found")
    end

    it "names a file that it cannot read" do
      expect(configure("--target-rbconfig=missing.rb")).to failure_saying("missing.rb cannot be read")
    end
  end
end
