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

  def in_build_folder(*command) = run_command(*command, env: { "CARGO" => cargo }, chdir: @dir)
  def configure = in_build_folder(RbConfig.ruby, File.join(Subprocess::ROOT, "ext/heapscope/extconf.rb"))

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
end
