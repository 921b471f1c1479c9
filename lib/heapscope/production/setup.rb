# frozen_string_literal: true

require_relative "../settings/gc_settings"

module HeapScope
  # What decides this process's memory besides its code: the allocator, the JIT, the container and the GC's settings.
  class Setup
    ALLOCATOR_VARIABLES = {
      "glibc" => /\A(?:MALLOC_(?:ARENA_(?:MAX|TEST)|\w+_)|GLIBC_TUNABLES)\z/, "jemalloc" => /\AMALLOC_CONF\z/,
      "tcmalloc" => /\ATCMALLOC_/, "mimalloc" => /\AMIMALLOC_/
    }.freeze

    def initialize
      @now = ENV.to_h { |name, value| [name.b, value.b] }
      @at_start = environment_at_start || @now
      @gc = GcSettings.new
      @taken = @gc.taken_from(@at_start)
    end

    def to_h
      { allocator:, allocator_settings: shown(@at_start.select { |name, _| owner(name) == allocator }), jit:,
        container_limit_bytes: Native::Cgroups.new.container&.first, gc_settings:, ignored: }
    end

    private

    # A long process title overwrites the kernel's copy, and leaves it padded with zeros.
    def environment_at_start
      pairs = ProcFiles.read(Process.pid, "environ").chomp("\0").split("\0", -1).map { _1.split("=", 2) }
      pairs.to_h if pairs.any? && pairs.all? { _1.size == 2 }
    end

    def allocator
      @allocator ||= Native::Memory.allocator.then do |name|
        (ProcFiles.read(Process.pid, "maps")[%r{/lib(tcmalloc|mimalloc)}, 1] if name == "other") || name
      end.encode(Encoding::UTF_8)
    end

    def owner(name) = ALLOCATOR_VARIABLES.find { |_, pattern| pattern.match?(name) }&.first
    def shown(variables) = variables.to_h { |name, value| [Format.utf8(name), Format.utf8(value)] }

    # YJIT can be turned on later, and not every Ruby then changes its description.
    def jit = defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? ? "YJIT" : RUBY_DESCRIPTION[/\+(\wJIT)/, 1]

    def gc_settings = @gc.defaults.to_h { |name, default| [name, { value: @taken.fetch(name, default), default: }] }

    # Each variable that is set to no effect, with a sentence that says why.
    def ignored
      names = (@at_start.keys | @now.keys).select { _1.start_with?(GcSettings::PREFIX) || owner(_1) }.sort
      shown(names.to_h { [_1, late(_1) || unread(_1) || refused(_1)] }.compact)
    end

    def late(name)
      return if !@now.key?(name) || @now[name] == @at_start[name]

      "#{name} was set after this process started, which is too late. Set it where the process is launched."
    end

    def unread(name)
      return foreign(name) if owner(name)
      return if @gc.defaults.key?(name) || (name == "RUBY_GC_LIBRARY" && RUBY_DESCRIPTION.include?("+GC"))

      instead = " It reads #{GcSettings.list(@gc.init_slots)}." if name.end_with?("_INIT_SLOTS")
      "Ruby #{RUBY_VERSION} does not read #{name}.#{instead}"
    end

    # glibc's loader reads its tunables under any allocator.
    def foreign(name)
      return if owner(name) == allocator || name == "GLIBC_TUNABLES"

      "#{name} is a setting of #{owner(name)}, which is not this process's allocator."
    end

    def refused(name)
      return if @taken.key?(name) || !@gc.defaults.key?(name)

      "Ruby ignores #{name}=#{@at_start[name]}, because that is not a number in the setting's range."
    end
  end
  private_constant :Setup
end
