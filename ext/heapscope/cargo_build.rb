# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require_relative "toolchain"

module HeapScopeBuild
  # Where support/extension.rb looks for the binary. Each Ruby has its own, as another's may load and then crash.
  BINARY = "heapscope/native/#{RUBY_VERSION[/\d+\.\d+/]}/heapscope.#{RbConfig::CONFIG["DLEXT"]}".freeze

  # Compiles the extension for the running Ruby. `rake compile` and `gem install` both come through here.
  class CargoBuild
    # For an install: uses exactly the crates in Cargo.lock, and leaves nothing behind but the binary.
    def self.once(destination)
      target_dir = File.expand_path("target")
      new(target_dir, flags: ["--locked"]).write(destination)
    ensure
      FileUtils.rm_rf(target_dir)
    end

    def initialize(target_dir, flags: [])
      @target_dir = target_dir
      @flags = flags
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
      Open3.popen3({ "RUBY" => RbConfig.ruby }, *command, chdir: ROOT) do |input, messages, progress, process|
        input.close
        log = Thread.new { progress.each_line.map { |line| line.tap { $stderr.write(line) } }.join }
        output = messages.read
        Toolchain.explain_failure!(log.value) unless log.join && process.value.success?
        library_in(output)
      end
    end

    def command
      [Toolchain.cargo, "rustc", "--release", "--package", "heapscope", "--lib", "--target-dir", @target_dir,
       "--message-format", "json-render-diagnostics", *@flags, *linker_flags]
    end

    # Ruby's own symbols are resolved when the binary is loaded, which Apple's linker allows only on request.
    def linker_flags = RUBY_PLATFORM.include?("darwin") ? %w[-- -C link-arg=-Wl,-undefined,dynamic_lookup] : []

    # The library's name and folder depend on the platform and on the user's Cargo settings, so Cargo is asked.
    def library_in(output)
      messages = output.force_encoding(Encoding::UTF_8).lines.grep(/\A\{/) { |line| JSON.parse(line) }
      artifacts = messages.select { |message| message["reason"] == "compiler-artifact" }
      artifacts.find { |artifact| artifact.dig("target", "name") == "heapscope" }.fetch("filenames").first
    end
  end
end
