# frozen_string_literal: true

module HeapScope
  module Tune
    # The remedies that change the allocator or its settings.
    class Allocators
      # Each with the settings that make it give memory back sooner. mimalloc's has another name before version 2.1.
      SOONER = {
        "jemalloc" => { "MALLOC_CONF" => "dirty_decay_ms:1000,narenas:2,background_thread:true" },
        "mimalloc" => { "MIMALLOC_PURGE_DELAY" => "0", "MIMALLOC_RESET_DELAY" => "0" },
        "tcmalloc" => { "TCMALLOC_RELEASE_RATE" => "10" }
      }.freeze
      ANY = /lib(#{SOONER.keys.join("|")})/
      FOLDERS = ["/usr/lib/#{RbConfig::CONFIG["host_cpu"]}-linux-gnu", "/usr/lib64", "/usr/lib"].freeze
      OWN_FOLDERS = ["/usr/local/lib",
                     *ENV.fetch("LD_LIBRARY_PATH", "").b.split(":").grep(%r{\A/[\w/.+-]+\z})].freeze

      # `maps` are those of a worker.
      def initialize(maps)
        @maps = maps
        @present = maps[%r{/#{ANY}[^/\n]*\.so}, 1]
      end

      def glibc? = @maps.match?(%r{/libc(?:\.so\.6|-2[\d.]+\.so)})

      # A Remedy, or a String that says why there is none.
      def plain(name)
        return "The server has #{name} already." if name == @present
        return "The server's #{@present} is built into its Ruby, or is chosen by its command." if fixed?

        path = installed("lib#{name}") or return "#{name} is not installed."
        # The loader finds a system's library by its name alone, which is the same on any processor.
        file = FOLDERS.include?(File.dirname(path)) ? File.basename(path) : path
        Remedy.new(name:, group: :allocator, env: { "LD_PRELOAD" => file }, library: "lib#{name}",
                   install: install(File.basename(path)))
      end

      def tuned(name)
        title = "#{name} that returns memory sooner"
        return Remedy.new(name: title, group: :allocator, env: SOONER.fetch(name)) if name == @present

        plain(name).then { _1.and(title, env: SOONER.fetch(name)) if _1.is_a?(Remedy) }
      end

      def arenas(count)
        return unless glibc? && @present.nil?

        Remedy.new(name: "MALLOC_ARENA_MAX=#{count}", group: :allocator, env: { "MALLOC_ARENA_MAX" => count.to_s })
      end

      private

      # A second allocator over such a one would leave both in the process.
      def fixed? = @present && !ENV.fetch("LD_PRELOAD", "").b.match?(ANY)

      def installed(library)
        [*FOLDERS, *OWN_FOLDERS].flat_map { FilePath.glob("#{library}{_minimal,}.so.[0-9]", _1) }.first
      end

      def install(file)
        package = owner(file) or return "# Install the package that has #{file}."
        "RUN apt-get update && apt-get install -y --no-install-recommends #{package}"
      end

      def owner(file)
        IO.popen(["dpkg-query", "--search", "*/#{file}"], err: File::NULL, &:read)[/\A[\w.+-]+(?=:)/]
      rescue Errno::ENOENT
        nil # It is not Debian or Ubuntu.
      end
    end
  end
end
