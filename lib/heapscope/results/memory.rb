# frozen_string_literal: true

# The parts of a process's RSS.
module HeapScope
  # A process's RSS at one moment, in parts that add up. Immutable.
  class Memory
    include JsonOutput

    attr_reader :rss_bytes, :allocator, :parts

    # `figures` are the core's.
    def initialize(figures)
      @figures = figures
      @rss_bytes = figures[:rss_bytes]
      @allocator = figures[:allocator].to_sym
      @parts = MemoryParts::NAMES.to_h { |part, _| [part, figures[:parts][part]] }.freeze
      freeze
    end

    def to_h = { rss_bytes:, allocator:, parts:, unmeasured: @figures[:unmeasured].map(&:to_sym) }
    def to_text = "#{MemoryParts.new(@figures).lines.join("\n")}\n"
    alias to_s to_text
    def inspect = "#<#{self.class} RSS #{Format.bytes(rss_bytes)}>"
  end

  # The words for the parts of RSS, and a table of one process's.
  class MemoryParts
    NAMES = {
      ruby_objects: "Ruby objects", ruby_free_slots: "Ruby's free slots", native: "Native code's memory",
      allocator_free: "Free in the allocator", jit: "The JIT", stacks: "Stacks", files: "Code and mapped files",
      other: "Other"
    }.freeze
    MEANINGS = {
      ruby_objects: "Ruby objects, with any garbage.",
      ruby_free_slots: "free slots in Ruby's heap, left by a peak. Ruby reuses them, and GC.compact may return some.",
      native: "memory that C code has allocated, the VM's own included. `heapscope leaks` tells whether it grows.",
      allocator_free: "memory that was freed, and that the allocator keeps for later. That is no leak.",
      jit: "the JIT's machine code and its records of it. Ruby's option --yjit-exec-mem-size bounds the code.",
      stacks: "the stacks of threads and fibers. Fewer of them would take less.",
      files: "code and mapped files, which processes share and the system can drop.",
      other: "in no known part. It may be memory that a library maps by itself."
    }.freeze
    ALLOCATORS = { "glibc" => "glibc's malloc", "jemalloc" => "jemalloc", "other" => "an unknown allocator" }.freeze
    BAR_WIDTH = 30
    # A smaller piece of `other` is not worth a sentence.
    NOTABLE_SHARE = 0.02

    # A part's size, its share and its bar.
    def self.cells(bytes, whole)
      bar = "█" * (BAR_WIDTH * bytes.fdiv([whole, 1].max)).clamp(0, BAR_WIDTH).round
      [Format.bytes(bytes), Format.percent(bytes, whole), bar]
    end

    # `meanings` take the place of the usual words for some parts.
    def initialize(figures, meanings = {})
      @figures = figures
      @meanings = MEANINGS.merge(meanings)
      @rss, @parts, @unmeasured = figures.values_at(:rss_bytes, :parts, :unmeasured)
    end

    def headline = "RSS is #{Format.bytes(@rss)}, with #{ALLOCATORS[@figures[:allocator]]}"
    def table = [headline, *Table.columns(NAMES.map { ["", _2, *cells(_1)] }, right: [2, 3])]
    def lines = [*table, *sentences]

    def sentences
      largest = NAMES.keys.max_by { |part| @parts[part] }
      advice = largest == :allocator_free ? Native::Memory.advice(@figures) : []
      ["The largest part is #{@meanings[largest]}", *advice, *in_other]
    end

    private

    def cells(part)
      @unmeasured.include?(part.name) ? ["-", "", "not measured"] : MemoryParts.cells(@parts[part], @rss)
    end

    def in_other
      pieces = { gaps: "of free gaps that the allocator cannot give back", own: "of heapscope's own" }
               .select { |key, _| @figures[key] > @rss * NOTABLE_SHARE }
               .map { |key, words| "#{Format.bytes(@figures[key])} #{words}" }
      pieces << "the parts that could not be measured" if @unmeasured.any?
      pieces.empty? ? [] : ["Other includes #{pieces.join(", and ")}."]
    end
  end
  private_constant :Memory, :MemoryParts
end
