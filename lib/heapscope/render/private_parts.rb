# frozen_string_literal: true

module HeapScope
  # The words for the private memory of like processes, averaged: its parts, its libraries and the remedies.
  class PrivateParts
    NAMES = {
      inherited: "Inherited, and since written to", built: "Code and caches built after the fork", jit: "The JIT",
      garbage: "Garbage that waits for a GC", free_slots: "Ruby's free slots", allocator_free: "Free in the allocator",
      native: "Native code's memory", stacks: "Stacks", files: "Mapped files", other: "Other"
    }.freeze
    REMEDIES = {
      inherited: "New objects fill gaps in the master's pages, and each write copies a page. Collect and " \
                 "compact before the fork, with Process.warmup from Ruby 3.3. Another allocator may help.",
      built: "Each worker has its own. Load the code and fill the caches in the master, such as by sending the app a " \
             "few requests before the fork.",
      jit: "Lower YJIT's memory limit, or warm the master up so that the workers share what it compiles.",
      garbage: "Lower RUBY_GC_MALLOC_LIMIT_MAX and RUBY_GC_OLDMALLOC_LIMIT_MAX to collect sooner, for more GC time.",
      free_slots: "A peak of objects left them. A lower RUBY_GC_HEAP_GROWTH_FACTOR grows the heap in smaller steps.",
      allocator_free: "It is kept from peaks, and is no leak. ",
      native: "C code allocated it, the VM's own included. `heapscope leaks PID` tells whether it keeps growing.",
      stacks: "Run fewer threads or fibers.",
      files: "The system can drop most of these pages when memory is short."
    }.freeze
    ALLOCATOR_REMEDIES = { glibc: "Try MALLOC_ARENA_MAX=2, or jemalloc.",
                           jemalloc: "Try a shorter dirty_decay_ms and fewer arenas in MALLOC_CONF." }.freeze
    # What settings can shrink, with no change to the app.
    TUNABLE = %i[inherited jit garbage free_slots allocator_free].freeze
    PRELOAD = "The workers load most of the app themselves. Load it before the fork, with `preload_app!` in Puma."
    BASES = {
      estimated: "The master gave no figures, so the pages that are new since the fork are divided by estimate.",
      undivided: "Other has all the pages that are new since the fork. To divide them, start the agent in the master " \
                 "too, or give the master's pid with --attach."
    }.freeze
    # A smaller part is not worth a sentence.
    NOTABLE_SHARE = 0.1
    LIBRARIES = 6

    def initialize(processes)
      @processes = processes
      @parts = mean(processes.map { _1[:parts] })
      @total = @parts.values.sum
    end

    def workers
      whose = @processes.one? ? "The worker has" : "The average worker has"
      rows = NAMES.map { |part, name| ["", name, *MemoryParts.cells(@parts[part], @total)] }
      [["#{whose} #{Format.bytes(@total)} of private memory", *Table.columns(rows, right: [2, 3]), *caveats],
       libraries("Built after the fork, by library"), ["What would shrink it", *remedies, *tune]]
    end

    # For one process that shares little, so that the parts of its RSS are what it costs. `figures` are those.
    def alone(figures)
      listing = libraries("Its objects that are in use, by library")
      kept = "what the program keeps: #{Format.bytes(@parts[:built])} of code and data, beside " \
             "#{Format.bytes(@parts[:garbage])} of garbage."
      [MemoryParts.new(figures, listing ? { ruby_objects: kept } : {}).lines, listing, tune]
    end

    private

    def mean(rows) = Rest.sum(rows).transform_values { _1 / @processes.size }
    def notable?(bytes) = bytes >= @total * NOTABLE_SHARE

    def caveats
      unmeasured = @processes.any? { _1[:unmeasured].any? }
      [*@processes.filter_map { BASES[_1[:basis]] }.uniq,
       *("Other includes the parts that could not be measured, as this allocator gives no counts." if unmeasured)]
    end

    def libraries(title)
      all = @processes.flat_map { _1[:libraries] }.group_by { _1[:name] }.map do |name, rows|
        { name:, **mean(rows), holders: rows.max_by { _1[:bytes] }[:holders] }
      end
      all.sort_by! { [-_1[:bytes], _1[:name]] }
      rest = Rest.row(all.drop(LIBRARIES), "smaller library", "smaller libraries")
      rows = [*all.first(LIBRARIES), rest].compact.map { ["", _1[:name], Format.bytes(_1[:bytes]), contents(_1)] }
      [title, *Table.columns(rows, right: [2])] if rows.any?
    end

    def contents(library)
      return "" unless library.key?(:holders)

      kind = library[:code_bytes] * 2 > library[:bytes] ? "code" : "data"
      ["mostly #{kind}", *library[:holders].first].join(", as in ")
    end

    def remedies
      largest = REMEDIES.keys.sort_by { -@parts[_1] }
      largest.take(1).union(largest.select { notable?(@parts[_1]) }).flat_map do |part|
        Format.wrap("#{NAMES[part]}: #{remedy(part)}", 110).map.with_index { "#{_2.zero? ? "  " : "    "}#{_1}" }
      end
    end

    def remedy(part)
      return PRELOAD if part == :built && @parts[:built] > mean(@processes)[:inherited_bytes]

      "#{REMEDIES[part]}#{ALLOCATOR_REMEDIES[@processes.first[:allocator]] if part == :allocator_free}"
    end

    def tune
      bytes = @parts.values_at(*TUNABLE).sum
      return unless notable?(bytes)

      ["Settings could shrink up to #{Format.bytes(bytes)} of it. To measure which ones help this app, run:",
       "  heapscope tune --paths /a,/b -- YOUR_SERVER_COMMAND"]
    end
  end
end
