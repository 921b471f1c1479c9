# frozen_string_literal: true

require "fileutils"

module Matrix
  # Debian 13 in a folder, for its newer Rails, Rack, Puma and Sidekiq, and for the oldest Rust that the gem supports.
  class Chroot
    SCRIPT = "cd /src && bin/setup specs && ruby -v && cargo --version && rake compile && " \
             "rspec --tag native_gems --tag frameworks"

    # The mount namespace ends with the command, so nothing stays mounted in the cache.
    ENTER = ["unshare", "--mount", "sh", "-c",
             'mount -t proc proc "$0/proc" && mount -t devpts devpts "$0/dev/pts" && exec chroot "$0" "$@"'].freeze
    ENVIRONMENT = %w[HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 CARGO_NET_OFFLINE=true].freeze

    def name = "Debian 13"

    def run
      raise Failure, "a chroot needs root" unless Process.euid.zero?

      bootstrap unless File.directory?(root)
      configure
      copy_crates
      copy_sources
      puts "Left out: every example that uses none of Rails, Rack, Puma and Sidekiq"
      passed_on = ENV.slice("SPEC_OPTS", "http_proxy").map { |pair| pair.join("=") }
      Matrix.step("the run in #{root}", *ENTER, root, "env", "-i", *ENVIRONMENT, *passed_on, "sh", "-c", SCRIPT)
    end

    private

    def root = Matrix.cache("debian13")
    def inside(path) = File.join(root, path)

    # Renamed when whole, so that an interrupted one is never taken for ready.
    def bootstrap
      partial = "#{root}.partial"
      FileUtils.mkdir_p(partial)
      Matrix.step("debootstrap in #{partial}", "debootstrap", "--variant=minbase", "trixie", partial)
      File.rename(partial, root)
    end

    # The policy keeps apt from starting the servers that it installs.
    def configure
      FileUtils.cp(%w[/etc/hosts /etc/resolv.conf], inside("etc"))
      File.write(inside("usr/sbin/policy-rc.d"), "#!/bin/sh\nexit 101\n", perm: 0o755)
    end

    # The host fetches the crates, since the chroot has none of its Cargo settings or certificates.
    def copy_crates
      Matrix.step("cargo fetch", HeapScopeBuild::Toolchain.cargo, "fetch", "--locked")
      registry = File.join(ENV.fetch("CARGO_HOME") { File.join(Dir.home, ".cargo") }, "registry")
      FileUtils.mkdir_p(inside("root/.cargo/registry"))
      Matrix.step("copying the crates", "cp", "-ru", "#{registry}/index", "#{registry}/cache",
                  inside("root/.cargo/registry"))
    end

    # Keeps the last run's build and list of failures. Files keep their times, so Cargo rebuilds only what changed.
    def copy_sources
      FileUtils.mkdir_p(inside("src"))
      FileUtils.rm_rf((Dir.children(inside("src")) - %w[target tmp]).map { inside("src/#{_1}") })
      files = IO.popen(%w[git ls-files -z --cached --others --exclude-standard], &:read).split("\0")
      Matrix.step("copying the sources", "cp", "-a", "--parents", "-t", inside("src"), "--",
                  *files.select { File.exist?(_1) })
    end
  end
end
