# frozen_string_literal: true

require "fileutils"
require "json"

module Gems
  # A Ruby that a trial can use has a `name`, the path `ruby`, and `launcher(folder)`: the words that go before that
  # path in a command, so that it runs and sees `folder`.

  # The one that runs this.
  class Running
    def name = "Ruby #{RUBY_VERSION} on #{RUBY_PLATFORM}"
    def ruby = RbConfig.ruby
    def launcher(_) = []
  end

  # One of the matrix's.
  class Ruby < Matrix::Interpreter
    # Not its compiler's or linker's flags, which name folders and libraries of this machine.
    HEADER_KEYS = %w[MAJOR MINOR TEENY PATCHLEVEL RUBY_PROGRAM_VERSION RUBY_API_VERSION ruby_version rubyhdrdir
                     rubyarchhdrdir DLEXT arch CC].freeze

    def self.all = MINORS.map { new(_1) }

    public :ruby

    def launcher(_)
      install
      []
    end

    # What a build needs of its RbConfig. Ruby's headers declare the same for x86-64 and arm64 Linux.
    def headers
      install
      JSON.parse(Gems.output(ruby, "-rjson", "-e", "puts JSON.generate(RbConfig::CONFIG)")).slice(*HEADER_KEYS)
    end
  end

  # Debian's, unpacked into a folder that has no compiler. qemu runs the one for arm64.
  class Debian
    SUITES = { 12 => "bookworm", 13 => "trixie" }.freeze
    QEMU = "/usr/bin/qemu-aarch64"

    # The mount namespace ends with the command, so nothing stays mounted in the cache.
    ENTER = <<~SH
      export PATH=/usr/sbin:/usr/bin
      for folder in /dev /proc "$1"; do mkdir -p "$0$folder" && mount --rbind "$folder" "$0$folder" || exit; done
      shift && exec chroot "$0" "$@"
    SH

    def initialize(release, architecture)
      @release = release
      @architecture = architecture
    end

    def name = "Debian #{@release} on #{@architecture}"
    def ruby = "/usr/bin/ruby"

    def launcher(folder)
      raise Failure, "a chroot needs root" unless Process.euid.zero?

      ["/usr/bin/unshare", "--mount", "/bin/sh", "-c", ENTER, root, folder, *(QEMU if emulated?)]
    end

    # Renamed when whole, so that an interrupted one is never taken for ready.
    def root
      root = Matrix.cache("debian#{@release}-ruby-#{@architecture}")
      return root if File.directory?(root)

      unpack("#{root}.partial")
      File.rename("#{root}.partial", root)
      root
    end

    private

    def emulated? = @architecture == "arm64"

    # Debian 13's qemu is a static program, so it runs inside any folder.
    def unpack(folder)
      FileUtils.rm_rf(folder)
      packages = ["base-files", "ruby", "bundler", *("qemu-user" unless emulated?)]
      Matrix.step("mmdebstrap in #{folder}", *%w[mmdebstrap --quiet --variant=extract],
                  "--architectures=#{@architecture}", "--include=#{packages.join(",")}", SUITES.fetch(@release), folder)
      FileUtils.cp(Debian.new(13, "amd64").root + QEMU, folder + QEMU) if emulated?
    end
  end
end
