# frozen_string_literal: true

module HeapScope
  module Tune
    # The remedies that change the allocator or its settings.
    class Allocators
      # `settings` give memory back to the system sooner.
      Allocator = Struct.new(:library, :package, :settings)
      KNOWN = {
        "jemalloc" => Allocator.new("libjemalloc", "libjemalloc2",
                                    { "MALLOC_CONF" => "dirty_decay_ms:1000,narenas:2,background_thread:true" }),
        "mimalloc" => Allocator.new("libmimalloc", nil,
                                    { "MIMALLOC_PURGE_DELAY" => "0", "MIMALLOC_RESET_DELAY" => "0" }),
        "tcmalloc" => Allocator.new("libtcmalloc", "libtcmalloc-minimal4", { "TCMALLOC_RELEASE_RATE" => "10" })
      }.freeze
      ANY = Regexp.union(KNOWN.values.map(&:library))
      FOLDERS = ["/usr/lib/#{RbConfig::CONFIG["host_cpu"]}-linux-gnu", "/usr/lib64", "/usr/lib"].freeze
      OWN_FOLDERS = ["/usr/local/lib", *ENV.fetch("LD_LIBRARY_PATH", "").b.split(":")].freeze

      # `maps` are those of a worker.
      def initialize(maps)
        @maps = maps
        @present = KNOWN.keys.find { maps.include?("/#{KNOWN[_1].library}") }
      end

      def glibc? = @maps.match?(%r{/libc(?:\.so\.6|-2[\d.]+\.so)})

      # A Remedy, or a String that says why there is none.
      def plain(name)
        return "The server has #{name} already." if name == @present
        return "The server's #{@present} is built into its Ruby, or is chosen by its command." if fixed?

        allocator = KNOWN.fetch(name)
        file = installed(allocator.library) or return missing(name, allocator)
        Remedy.new(name:, group: :allocator, env: { "LD_PRELOAD" => file }, **allocator.to_h.slice(:library, :package))
      end

      def tuned(name)
        title = "#{name} that returns memory sooner"
        return Remedy.new(name: title, group: :allocator, env: KNOWN[name].settings) if name == @present

        plain(name).then { _1.and(title, env: KNOWN[name].settings) if _1.is_a?(Remedy) }
      end

      def arenas(count)
        return unless glibc? && @present.nil?

        Remedy.new(name: "MALLOC_ARENA_MAX=#{count}", group: :allocator, env: { "MALLOC_ARENA_MAX" => count.to_s })
      end

      private

      # A second allocator over such a one would leave both in the process.
      def fixed? = @present && !ENV.fetch("LD_PRELOAD", "").b.match?(ANY)

      def missing(name, allocator)
        "#{name} is not installed#{". On Debian it is #{allocator.package}" if allocator.package}."
      end

      # The loader finds a system's library by its name alone, which is the same on any processor.
      def installed(library)
        in_folders = ->(folders) { folders.flat_map { FilePath.glob("#{library}{_minimal,}.so.[0-9]", _1) }.first }
        in_folders.call(FOLDERS)&.then { File.basename(_1) } || in_folders.call(OWN_FOLDERS.grep(%r{\A/[\w/.+-]+\z}))
      end
    end
  end
end
