# frozen_string_literal: true

module HeapScope
  module Records
    # The memory limits of this process's cgroup and of those above it, under cgroup v1 or v2.
    class Container
      # One cgroup's limit, and what it uses besides the cache that the kernel can take back.
      Group = Struct.new(:limit, :usage) do
        # Whether a child that needs these bytes leaves a tenth of the limit free. In some containers, a kill of one
        # process is a kill of all.
        def fits?(need) = spare(need) >= 0.1
        def closing?(need) = fits?(need) && spare(need) < 0.15
        def roomy?(need) = spare(need) >= 0.25

        def refusal(need)
          "a capture needs about #{Format.bytes(need)}, and the container uses #{Format.bytes(usage)} of " \
            "#{Format.bytes(limit)}"
        end

        private

        def spare(need) = (limit - usage - need).fdiv(limit)
      end

      Version = Struct.new(:membership, :mount, :limit, :usage, :cache)
      VERSIONS = [
        Version.new(/^\d+:(?:[^:]*,)?memory(?:,[^:]*)?:(.*)$/, / - cgroup \S+ \S*\bmemory\b/, "memory.limit_in_bytes",
                    "memory.usage_in_bytes", /^total_(?:in)?active_file (\d+)/),
        Version.new(/^0::(.*)$/, / - cgroup2 /, "memory.max", "memory.current", /^(?:in)?active_file (\d+)/)
      ].freeze
      # Version 1 writes no limit as a number near 2**63, and version 2 as "max".
      LIMITS = (1...(2**60))

      def initialize(process = "/proc/self")
        groups, mounts = %w[cgroup mountinfo].map { |name| read(File.join(process, name)) }
        @version = VERSIONS.find { |version| version.membership.match?(groups) }
        @folders = @version ? folders(groups[@version.membership, 1], mounts.lines.grep(@version.mount).last) : []
      end

      # The Group with the least room, or nil if there is no limit.
      def tightest = @folders.filter_map { |folder| group(folder) }.min_by { |it| it.limit - it.usage }

      private

      # A container's mount may have the process's own cgroup as its root.
      def folders(path, mount)
        return [] unless mount

        root, place = mount.split.values_at(3, 4).map { |field| field.gsub(/\\\d{3}/) { _1[1..].to_i(8).chr } }
        names = path.delete_prefix(root).split("/").reject(&:empty?)
        (0..names.size).map { |depth| File.join(place, *names.first(depth)) }
      end

      def group(folder)
        limit = read(File.join(folder, @version.limit)).to_i
        return unless LIMITS.cover?(limit)

        cache = read(File.join(folder, "memory.stat")).scan(@version.cache).flatten.sum(&:to_i)
        Group.new(limit, read(File.join(folder, @version.usage)).to_i - cache)
      end

      def read(path)
        File.binread(path)
      rescue Errno::ENOENT, Errno::EACCES, Errno::EPERM, Errno::ENOTDIR
        ""
      end
    end
  end
end
