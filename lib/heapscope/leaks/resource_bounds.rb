# frozen_string_literal: true

module HeapScope
  # Ends a long run before a fast leak can hurt the machine. Each bound is on what the later cycles add.
  class ResourceBounds
    MEMORY = 512 << 20
    DESCRIPTORS = 1000
    CHILDREN = 64
    THREADS = 256
    NOUNS = { descriptors: "open files", children: "child processes", threads: "threads" }.freeze

    def initialize
      @newest_pid = @children = nil
      @last = usage
    end

    # Memory and descriptors get at most half of what is left of them.
    def start(cycles_so_far)
      now = usage
      @steps = now.to_h { |name, amount| [name, (amount - @last[name]) / cycles_so_far] }
      @allowed = { memory: [MEMORY, *Native::Memory.free_bytes&./(2)].min, children: CHILDREN, threads: THREADS,
                   descriptors: [DESCRIPTORS, (Process.getrlimit(:NOFILE).first - now[:descriptors]) / 2].min }
      @first = now
      @last = nil
    end

    # The bound that one more cycle would pass, as a clause, or nil. The block collects garbage, which may free some.
    def passed
      now = usage
      @steps = now.to_h { |name, amount| [name, amount - @last[name]] } if @last
      return unless exceeded(@last = now)

      yield
      name = exceeded(@last = usage)
      "going on could have added more than #{words(name)}" if name
    end

    private

    def exceeded(now) = now.keys.find { |name| now[name] - @first[name] + [@steps[name], 0].max > @allowed[name] }

    def words(name)
      name == :memory ? "#{Format.bytes(@allowed[name])} of memory" : "#{Format.count(@allowed[name])} #{NOUNS[name]}"
    end

    def usage = { memory: Native::Run.rss_bytes.to_i, descriptors:, children:, threads: Thread.list.size }

    def descriptors
      Dir.children("/dev/fd").size
    rescue SystemCallError => e
      e.is_a?(Errno::EMFILE) ? Process.getrlimit(:NOFILE).first : 0
    end

    # The processes are read again only if the system has started one.
    def children
      newest = read("/proc/loadavg").split.last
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
