# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require_relative "sqlite_options"
require_relative "target"
require_relative "toolchain"

module HeapScopeBuild
  # Compiles the extension for one Ruby. `rake compile`, `gem install` and the precompiled gems all come through here.
  class CargoBuild
    # For an install: uses exactly the crates in Cargo.lock, and leaves nothing behind but the binary.
    def self.once(destination, rbconfig = nil)
      target_dir = File.expand_path("target")
      new(target_dir, target: Target.load(rbconfig), flags: ["--locked"]).write(destination)
    ensure
      FileUtils.rm_rf(target_dir)
    end

    # Cargo reads the settings files of `chdir`, and of the folders above it.
    def initialize(target_dir, target: Target.running, flags: [], env: {}, chdir: ROOT)
      @target_dir = target_dir
      @target = target
      @flags = flags
      @env = SqliteOptions.environment.merge(target.environment, env)
      @chdir = chdir
    end

    # The binary is renamed into place, because writing over one that a process has loaded crashes that process.
    def write(destination)
      library = compile
      FileUtils.mkdir_p(File.dirname(destination))
      FileUtils.cp(library, "#{destination}.tmp")
      File.rename("#{destination}.tmp", destination)
    end

    private

    def compile
      Open3.popen3(@env, *command, chdir: @chdir) do |input, messages, progress, process|
        input.close
        log = Thread.new { progress.each_line.map { |line| line.tap { $stderr.write(line) } }.join }
        output = messages.read
        Toolchain.explain_failure!(log.value) unless log.join && process.value.success?
        library_in(output)
      end
    end

    def command
      [Toolchain.cargo(@env), "rustc", "--release", "--manifest-path", MANIFEST, "--package", "heapscope", "--lib",
       "--target-dir", @target_dir, "--message-format", "json-render-diagnostics", *@flags, "--", *@target.rustc_flags]
    end

    # The library's name and folder depend on the platform and on the user's Cargo settings, so Cargo is asked.
    def library_in(output)
      messages = output.force_encoding(Encoding::UTF_8).lines.grep(/\A\{/) { |line| JSON.parse(line) }
      artifacts = messages.select { |message| message["reason"] == "compiler-artifact" }
      artifacts.find { |artifact| artifact.dig("target", "name") == "heapscope" }.fetch("filenames").first
    end
  end
end
