# frozen_string_literal: true

module HeapScope
  module Tune
    # The remedies that apply to a server, from what its first run showed.
    class Remedies
      PRCTL = { "x86_64" => 157, "aarch64" => 167 }.freeze
      TRIM = "require \"fiddle\"\nFiddle::Function.new(Fiddle::Handle::DEFAULT[\"malloc_trim\"], " \
             "[Fiddle::TYPE_SIZE_T], Fiddle::TYPE_INT).call(0)"
      MEGABYTE = 1 << 20

      # The likeliest to help come first, in case time runs out.
      attr_reader :tried

      # Sentences about those that do not apply.
      attr_reader :not_tried

      # The server still runs.
      def initialize(server, facts, warming)
        @facts = facts
        @warming = warming
        @pids = server.footprint.processes.map(&:pid)
        @allocators = Allocators.new(ProcFiles.read(facts.worker || @pids.last, "maps"))
        all = [*likely, *less_likely].compact.uniq
        @not_tried = all.grep(String)
        @tried = all.grep(Remedy).reject { in_force?(_1) }
      end

      private

      def likely
        [@allocators.plain("jemalloc"), *before_fork, @allocators.tuned("jemalloc"), @allocators.arenas(2), huge_pages]
      end

      def less_likely
        others = %w[mimalloc tcmalloc]
        [*gc, yjit, *others.map { @allocators.plain(_1) }, *others.map { @allocators.tuned(_1) }]
      end

      def in_force?(remedy)
        remedy.to_h.values_at(:start, :preload, :before_fork).none? && remedy.env.all? { ENV.fetch(_1, nil) == _2 }
      end

      def before_fork
        return ["The server does not fork, so nothing can be done before a fork."] unless @facts.is?(:forked)
        return ["Code before the fork needs Ruby 3.1 or later."] if @facts[:ruby] < 301
        return warmups(nil, "") unless could_preload?

        preload = Remedy.new(name: "preload_app!", group: :fork, preload: true)
        [preload, *warmups(preload, "preload_app! and ")]
      end

      # `rails server` loads the app before Puma starts.
      def could_preload? = @facts.parent_is?(:puma) && !@facts.parent_is?(:preloads) && !@facts.parent_is?(:rails)

      def warmups(base, prefix)
        name, code = @facts[:ruby] >= 303 ? %w[Process.warmup] * 2 : ["compaction", compaction]
        fields = { group: :fork, base:, preload: base&.preload }
        plain = Remedy.new(name: "#{prefix}#{name} before the fork", before_fork: code, **fields)
        [no_requests(base) || plain.and("#{prefix}#{@warming.requests} requests and #{name} before the fork",
                                        before_fork: "#{@warming.code}\n#{code}"), plain]
      end

      # What Process.warmup does. An object is old after three collections.
      def compaction = ["3.times { GC.start }", "GC.compact", *(TRIM if @allocators.glibc?)].join("\n")

      def no_requests(preload)
        unless preload ? @facts.is?(:rails) : @facts.parent_is?(:rails)
          return "Requests before the fork need a Rails app that is loaded by then."
        end
        return if @warming.possible?

        "Requests before the fork need a path with no value that could be a secret, such as /posts/{1..200}."
      end

      def huge_pages
        number = PRCTL[RbConfig::CONFIG["host_cpu"]]
        huge = @pids.any? { ProcFiles.read(_1, "smaps_rollup").match?(/^AnonHugePages: +[1-9]/) }
        return "The server has no huge pages to turn off." unless huge && number

        Remedy.new(name: "no huge pages", group: :huge_pages,
                   start: "syscall(#{number}, 41, 1, 0, 0, 0) # prctl(PR_SET_THP_DISABLE), on #{PRCTL.key(number)}")
      end

      def gc
        return ["No Ruby in the server told its GC.stat, so no RUBY_GC_ value could be chosen."] unless @facts.worker

        [Remedy.new(name: "a tighter Ruby heap", group: :heap, env: tight_heap, trades: true),
         Remedy.new(name: "earlier GC after malloc", group: :malloc_limits, env: malloc_limits, trades: true)]
      end

      # By default the heap grows by up to 80% at once, until 40% of it is free.
      def tight_heap
        { "RUBY_GC_HEAP_GROWTH_MAX_SLOTS" => [@facts[:heap_live_slots] / 20, 10_000].max.round(-3).to_s,
          "RUBY_GC_HEAP_FREE_SLOTS_MIN_RATIO" => "0.1", "RUBY_GC_HEAP_FREE_SLOTS_GOAL_RATIO" => "0.2" }
      end

      # Half of the garbage that a worker now lets pile up between collections.
      def malloc_limits
        bytes = [@facts[:malloc_increase_bytes_limit].to_i / 2 / MEGABYTE, 1].max * MEGABYTE
        { "RUBY_GC_MALLOC_LIMIT" => bytes.to_s, "RUBY_GC_MALLOC_LIMIT_MAX" => bytes.to_s }
      end

      # Half of what it took. Any option of YJIT's turns it on, and Rails does that only after it has booted.
      def yjit
        return "The server runs without YJIT." unless @facts.is?(:yjit)

        whole = @facts[:ruby] >= 304
        bytes = @facts[:code_region_size].to_i + (whole ? @facts[:yjit_alloc_size].to_i : 0)
        megabytes = [bytes / 2 / MEGABYTE, 1].max
        options = ["--yjit-#{"exec-" unless whole}mem-size=#{megabytes}", *("--yjit-disable" if late_yjit?)]
        Remedy.new(name: "YJIT within #{megabytes} MB", group: :yjit, env: { "RUBYOPT" => options.join(" ") },
                   trades: true)
      end

      def late_yjit? = !@facts.is?(:yjit_at_start)
    end
  end
end
