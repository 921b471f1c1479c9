# frozen_string_literal: true

# Runs a program in namespaces of its own, where its cgroup is a folder of plain files that the example writes.
module Containers
  UNSHARE = %w[unshare --map-root-user --mount].freeze
  # For each version of cgroups: the process's membership, the mount's kind, and the files of the limit and the usage.
  VERSIONS = { 1 => ["4:memory:/app", "cgroup cgroup rw,memory", "memory.limit_in_bytes", "memory.usage_in_bytes"],
               2 => ["0::/app", "cgroup2 cgroup2 rw", "memory.max", "memory.current"] }.freeze

  # What goes before a command, to put it in a container of 1 GB.
  def container(version, used_megabytes)
    membership, kind, limit, @usage_file = VERSIONS.fetch(version)
    FileUtils.mkdir_p("cgroups/app")
    File.write("cgroups/app/#{limit}", "#{1 << 30}\n")
    File.write("cgroups/cgroup", "#{membership}\n")
    File.write("cgroups/mountinfo", "36 27 0:3 / #{File.expand_path("cgroups")} rw - #{kind}\n")
    container_uses(used_megabytes)
    script = 'for name in cgroup mountinfo; do mount -n --bind "$0/$name" /proc/$$/$name; done; exec "$@"'
    [*unshare, "sh", "-ec", script, File.expand_path("cgroups")]
  end

  def container_uses(megabytes)
    File.write("cgroups/usage", "#{megabytes << 20}\n")
    File.rename("cgroups/usage", "cgroups/app/#{@usage_file}")
  end

  # What goes before a command, to make it PID 1.
  def first_process = [*unshare, "--pid", "--fork", "--mount-proc", "--kill-child"]

  private

  def unshare
    skip "this system allows no user namespace" unless system(*UNSHARE, "true", err: File::NULL)
    UNSHARE
  end
end

RSpec.configure { |config| config.include Containers }
