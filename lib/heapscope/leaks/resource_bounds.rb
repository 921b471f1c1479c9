# frozen_string_literal: true

module HeapScope
  # Ends a long run before a fast leak can hurt the machine. Each bound is on what the later cycles add.
  class ResourceBounds
    MEMORY = 512 << 20
    # Each fiber maps a stack that it hardly touches, and Linux allows a process only so many mappings.
    ADDRESSES = 8 << 30
    DESCRIPTORS = 1000
    CHILDREN = 64
    THREADS = 256
    SIZES = { memory: "memory", addresses: "address space" }.freeze
    NOUNS = { descriptors: "open files", children: "child processes", threads: "threads" }.freeze

    def initialize
      @newest_pid = @children = nil
      @last = usage
      start
    end

    # Memory and descriptors get at most half of what is left of them.
    def start
      now = usage
      @allowed = { memory: [MEMORY, *Native::Memory.free_bytes&./(2)].min, addresses: ADDRESSES,
                   children: CHILDREN, threads: THREADS,
                   descriptors: [DESCRIPTORS, (Process.getrlimit(:NOFILE).first - now[:descriptors]) / 2].min }
      @first = now
    end

    # The largest part of a bound that was used at the last look.
    def share = @last.map { |name, amount| (amount - @first[name]).fdiv([@allowed[name], 1].max) }.max

    # The same after a new look.
    def share_now = (@last = usage) && share

    # The bound that would be passed by the next look, as a clause, or nil. The block collects garbage first.
    def passed
      now = usage
      @steps = now.to_h { |name, amount| [name, amount - @last[name]] }
      return unless exceeded(@last = now)

      yield
      name = exceeded(@last = usage)
      "going on could have added more than #{words(name)}" if name
    end

    private

    def exceeded(now) = now.keys.find { |name| now[name] - @first[name] + [@steps[name], 0].max > @allowed[name] }

    def words(name)
      limit = @allowed[name]
      SIZES[name] ? "#{Format.bytes(limit)} of #{SIZES[name]}" : "#{Format.count(limit)} #{NOUNS[name]}"
    end

    def usage = { memory: Native::Run.rss_bytes.to_i, addresses:, descriptors:, children:, threads: Thread.list.size }
    def addresses = read("/proc/self/status")[/^VmSize:\s*(\d+)/, 1].to_i << 10

    def descriptors
      Dir.children("/dev/fd").size
    rescue SystemCallError => e
      e.is_a?(Errno::EMFILE) ? Process.getrlimit(:NOFILE).first : 0
    end

    # The processes are read again only if the system has started one.
    def children
      newest = read("/proc/loadavg").split.last.to_i
      return @children if @children && newest == @newest_pid

      @newest_pid = newest
      @children = Native::Memory.children.to_i
    end

    def read(path)
      File.binread(path)
    rescue SystemCallError
      ""
    end
  end
  private_constant :ResourceBounds
end
